//go:build linux && cgo

package nvml

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var seldomReadings = device.Where(func(s *device.Spec) bool { return s.Seldom })

func TestSeldomReadingsComeFirstAndThenOneAtATime(t *testing.T) {
	for interval, wantRepairs := range map[time.Duration]int{10 * time.Second: 119, 10 * time.Minute: 2} {
		synctest.Test(t, func(t *testing.T) {
			gpu := newAnsweringGPU(0)
			h := openOne(t, gpu)
			first := readSet(t, h, seldomReadings)
			require.Equal(t, seldomReadings.String(), first.Present().String())
			times := map[device.Reading]int{}
			for range 2 * time.Hour / interval {
				time.Sleep(interval)
				result, count := readSet(t, h, seldomReadings), 0
				for r := range result.Present().All {
					times[r]++
					count++
				}
				require.LessOrEqual(t, count, 1)
				require.Equal(t, device.Everything(), result.With(device.NoFault))
			}
			assert.Len(t, times, len(seldomProbes), "each has its turn")
			assert.InDelta(t, wantRepairs, times[device.RepairPending], 1)
			assert.Len(t, gpu.ValidateInforomCalls(), 2)
		})
	}
}

func TestSeldomReadingThatShowsAFaultIsReadUntilItEnds(t *testing.T) {
	gpu := newAnsweringGPU(0)
	gpu.GetRepairStatusFunc = answer(nvml.RepairStatus{BTpcRepairPending: 1})
	gpu.ValidateInforomFunc = func() nvml.Return { return nvml.ERROR_CORRUPTED_INFOROM }
	h := openOne(t, gpu)
	assertValue(t, readSet(t, h, seldomReadings), device.InfoROMCorrupt, 1)
	assertValue(t, readSet(t, h, seldomReadings), device.RepairPending, 1)
	gpu.GetRepairStatusFunc = refuse[nvml.RepairStatus](nvml.ERROR_UNKNOWN)
	assertFault(t, readSet(t, h, seldomReadings), device.RepairPending, device.Failed)
	gpu.GetRepairStatusFunc = answer(nvml.RepairStatus{})
	assertValue(t, readSet(t, h, seldomReadings), device.RepairPending, 0)
	assertFault(t, readSet(t, h, seldomReadings), device.RepairPending, device.NoFault)
	assert.Len(t, gpu.ValidateInforomCalls(), 1, "but not the slow one")
}

func TestSRAMThresholdIsAskedForOnceWithoutRoot(t *testing.T) {
	gpu := newAnsweringGPU(0)
	gpu.GetSramEccErrorStatusFunc = refuse[nvml.EccSramErrorStatus](nvml.ERROR_NO_PERMISSION)
	h := openOne(t, gpu)
	for range 2 {
		assertFault(t, readSet(t, h, seldomReadings), device.SRAMThresholdExceeded, device.Unsupported)
	}
	assert.Len(t, gpu.GetSramEccErrorStatusCalls(), 1)
}
