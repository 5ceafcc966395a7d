package nvidiagpureceiver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestPodsOnOneGPUInstanceAreNotItsSoleHolders(t *testing.T) {
	var snapshot device.Snapshot
	for name, instance := range map[string]int{"a": 1, "b": 1, "c": 2} {
		snapshot.Devices = append(snapshot.Devices, device.Device{Identity: device.Identity{UUID: name, MIG: device.Some(device.Instance{Parent: "GPU-0", GPUInstance: instance})}})
		snapshot.Workloads = append(snapshot.Workloads, device.Workload{
			WorkloadIdentity: device.WorkloadIdentity{PodNames: device.PodNames{Pod: name}},
			Holdings:         []device.Holding{{Device: name, Current: true, Spent: device.Spent{GPUTime: device.Some(0.0)}}},
		})
	}
	require.Equal(t, map[string]device.PodNames{"a": {}, "b": {}, "c": {Pod: "c"}}, soleHolders(&snapshot))
}
