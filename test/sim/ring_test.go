//go:build linux && cgo

package sim_test

import (
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// busy returns each process's SM percentage over the whole ring.
func busy(t *testing.T, device nvml.Device) map[uint32]uint32 {
	t.Helper()
	samples, ret := device.GetProcessUtilization(0)
	require.Contains(t, []nvml.Return{nvml.SUCCESS, nvml.ERROR_NOT_FOUND}, ret)
	percent := map[uint32]uint32{}
	for _, s := range samples {
		if ret == nvml.SUCCESS {
			percent[s.Pid] = s.SmUtil
		}
	}
	return percent
}

func TestRingCountsALoadFromWhenItBegan(t *testing.T) {
	driver, _, device := connect(t, "h100", "")
	began := time.Now()
	driver.Overlay("[process 4102 on 0]\nutilization.sm = 100\n[process 4200 on 0]\nutilization.sm = 100")
	assert.EqualValues(t, 99, busy(t, device)[4101], "the first scenario's load has always run")
	time.Sleep(300 * time.Millisecond)
	got := busy(t, device)
	for _, pid := range []uint32{4102, 4200} {
		// In a ring of 10 s, each tenth of a second is one percent.
		assert.GreaterOrEqual(t, got[pid], uint32(3), pid)
		assert.LessOrEqual(t, float64(got[pid]), 10*time.Since(began).Seconds()+1, pid)
	}
}

func TestEndedProcessStaysInTheRingUntilItAgesOut(t *testing.T) {
	const ended = "[process 4101 on 0]\nremove = true\n"
	driver, _, device := connect(t, "h100", "[process 4200 on 0]\nutilization.sm = 80")
	for _, overlay := range []string{ended, ended + "# another reload"} {
		driver.Overlay(overlay)
		got := busy(t, device)
		assert.Greater(t, got[4101], uint32(50))
		assert.Greater(t, got[4200], uint32(40))
		listed, ret := device.GetComputeRunningProcesses()
		require.Equal(t, nvml.SUCCESS, ret)
		assert.Len(t, listed, 2)
	}
	time.Sleep(200 * time.Millisecond)
	driver.Overlay(ended + "[gpu 0]\nprocess_utilization.ring = 0.2")
	assert.Empty(t, busy(t, device))
}
