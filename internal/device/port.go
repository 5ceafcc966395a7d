package device

import "time"

// Port is an InfiniBand or RoCE port that serves GPUs, as it was last read. Its Key is the adapter and the port's number,
// such as mlx5_0:1. Its Name is the same, its Index is -1, and its BusID is the adapter's.
type Port struct {
	Identity
	// Time is when the state was read.
	Time time.Time
	// Up is true for a port that can carry traffic.
	Up Opt[bool]
	// Rate is the link's speed in bytes a second.
	Rate Opt[float64]
	// NearestGPUs has the GPUs with the shortest way to the port over PCIe.
	NearestGPUs []Key
	PCIePath    PCIePath
	// Health is absent for a port that was never cabled.
	Health Opt[Verdict]
}
