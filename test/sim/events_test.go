//go:build linux && cgo

package sim_test

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const newerEvents = nvml.EventTypeGpuUnavailableError | nvml.EventTypeGpuRecoveryAction

func register(t *testing.T, lib nvml.Interface, device nvml.Device, types uint64) (nvml.EventSet, nvml.Return) {
	t.Helper()
	set, ret := lib.EventSetCreate()
	require.Equal(t, nvml.SUCCESS, ret)
	t.Cleanup(func() { require.Equal(t, nvml.SUCCESS, set.Free()) })
	return set, device.RegisterEvents(types, set)
}

func TestEventLineReachesTheSetsRegisteredForItsType(t *testing.T) {
	driver, lib, device := connect(t, "h100", "")
	want := map[uint64][]uint64{nvml.EventTypeXidCriticalError: nil, 0x8000: {0x8000}, newerEvents: {0x4000, 0x4000, 0x8000}}
	sets := map[uint64]nvml.EventSet{}
	for types := range want {
		set, ret := register(t, lib, device, types)
		require.Equal(t, nvml.SUCCESS, ret)
		sets[types] = set
	}
	driver.Overlay("[gpu 0]\nevent.gone = unavailable x2\nevent.reset = recovery_action")
	for types, set := range sets {
		var got []uint64
		for event, ret := set.Wait(0); ret == nvml.SUCCESS; event, ret = set.Wait(0) {
			assert.Zero(t, event.EventData)
			got = append(got, event.EventType)
		}
		assert.Equal(t, want[types], got, "registered for %#x", types)
	}
}

func TestNewerEventsAreOfferedFromDriver570(t *testing.T) {
	for scenario, want := range map[string]struct {
		types uint64
		ret   nvml.Return
	}{"a100": {0xC01F, nvml.SUCCESS}, "driver-470": {0x1F, nvml.ERROR_NOT_SUPPORTED}} {
		t.Run(scenario, func(t *testing.T) {
			_, lib, device := connect(t, scenario, "")
			types, ret := device.GetSupportedEventTypes()
			require.Equal(t, nvml.SUCCESS, ret)
			assert.Equal(t, want.types, types)
			_, ret = register(t, lib, device, nvml.EventTypeXidCriticalError|newerEvents)
			assert.Equal(t, want.ret, ret)
		})
	}
}
