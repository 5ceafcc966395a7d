package allocation

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// mpsReplicaGrants returns what NVIDIA's plugin gives with MPS, where each GPU has so many replicas. The limits are set in
// its daemon and are the same for every replica, with compute in whole percent.
func mpsReplicaGrants(ids []string, replicas int) (grants []grant) {
	if replicas == 0 {
		return nil
	}
	held := map[string]int{}
	for _, g := range grantsOf(ids, portion{}) {
		held[g.device]++
	}
	for _, gpu := range slices.Sorted(maps.Keys(held)) {
		grants = append(grants, grant{gpu, portion{
			source:         device.SourceMPS,
			memoryFraction: min(float64(held[gpu])/float64(replicas), 1),
			computeLimit:   min(float64(100/replicas*held[gpu])/100, 1),
		}})
	}
	return grants
}

// countReplicas goes by the highest <uuid>::<n>, because unhealthy replicas are not listed.
func countReplicas(ids []string) (count int) {
	for _, id := range ids {
		_, replica, _ := strings.Cut(id, "::")
		if n, err := strconv.ParseUint(replica, 10, 16); err == nil {
			count = max(count, int(n)+1)
		}
	}
	return count
}

// gkeMPSPortion reads the variables of GKE's plugin, whose memory limit is like 0=8192M. They cover all of a container's ids.
func gkeMPSPortion(variables map[string]string) portion {
	compute := min(parseAmount(variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"])/100, 1)
	p := portion{source: device.SourceMPS, compute: compute, computeLimit: compute}
	if limit, found := strings.CutPrefix(variables["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"], "0="); found {
		p.memory = parseAmount(limit)
	}
	return p
}
