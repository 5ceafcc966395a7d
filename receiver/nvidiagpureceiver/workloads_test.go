package nvidiagpureceiver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestPodsOnOneGPUInstanceAreNotItsSoleHolders(t *testing.T) {
	var snapshot device.Snapshot
	for name, instance := range map[device.Key]int{"a": 1, "b": 1, "c": 2} {
		snapshot.Devices = append(snapshot.Devices, device.Device{Identity: device.Identity{Key: name, Kind: device.MIG, Parent: "GPU-0", Instance: device.Instance{GPUInstance: instance}}})
		snapshot.Workloads = append(snapshot.Workloads, device.Workload{
			WorkloadIdentity: device.WorkloadIdentity{PodNames: device.PodNames{Pod: string(name)}},
			Holdings:         []device.Holding{{Device: name, Current: true, Spent: device.Spent{GPUTime: device.Some(0.0)}}},
		})
	}
	require.Equal(t, map[device.Key]device.PodNames{"a": {}, "b": {}, "c": {Pod: "c"}}, soleHolders(&snapshot))
}
