package nvidiagpureceiver

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

func TestPodsOnOneGPUInstanceAreNotItsSoleHolders(t *testing.T) {
	var snapshot gpu.Snapshot
	for name, instance := range map[string]int{"a": 1, "b": 1, "c": 2} {
		snapshot.Devices = append(snapshot.Devices, gpu.Device{Identity: gpu.Identity{UUID: name, MIG: gpu.Some(gpu.Instance{Parent: "GPU-0", GPUInstance: instance})}})
		snapshot.Workloads = append(snapshot.Workloads, gpu.Workload{
			WorkloadIdentity: gpu.WorkloadIdentity{PodNames: gpu.PodNames{Pod: name}},
			Holdings:         []gpu.Holding{{Device: name, Current: true, Spent: gpu.Spent{GPUTime: gpu.Some(0.0)}}},
		})
	}
	require.Equal(t, map[string]gpu.PodNames{"a": {}, "b": {}, "c": {Pod: "c"}}, soleHolders(&snapshot))
}
