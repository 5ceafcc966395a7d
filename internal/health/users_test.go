package health

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
)

func TestOnlyAnUnreadableMIGDeviceKeepsItsEarlierUsers(t *testing.T) {
	tracker := Start(NewStore(vendor, &inventory.Inventory{}), Config{})
	gpu := device.Device{Identity: device.Identity{Key: "GPU", Partitioned: true}}
	mig := func(key device.Key, readable bool) device.Device {
		dev := device.Device{Identity: device.Identity{Key: key, Parent: "GPU", Kind: device.MIG}}
		if readable {
			dev.Put(device.ProcessCount, 1)
		}
		return dev
	}
	on := func(id string, key device.Key) device.Workload {
		return device.Workload{WorkloadIdentity: device.WorkloadIdentity{ID: id}, Holdings: []device.Holding{{Device: key, Current: true}}}
	}
	g := tracker.gpu(&gpu.Identity)
	after := func(snapshot device.Snapshot) []string {
		tracker.noteUsers(&snapshot)
		return g.users.on(device.Opt[int]{})
	}

	require.Equal(t, []string{"ends", "stays", "hidden"}, after(device.Snapshot{
		Devices:   []device.Device{gpu, mig("A", true), mig("B", true)},
		Workloads: []device.Workload{on("ends", "A"), on("stays", "A"), on("hidden", "B")},
	}))
	gpu.ChildrenFault = device.Failed
	for range 100 {
		require.ElementsMatch(t, []string{"stays", "hidden"}, after(device.Snapshot{
			Devices: []device.Device{gpu, mig("A", true)}, Workloads: []device.Workload{on("stays", "A")},
		}))
		require.ElementsMatch(t, []string{"stays", "hidden"}, after(device.Snapshot{
			Devices:   []device.Device{gpu, mig("A", true), mig("B", false)},
			Workloads: []device.Workload{on("stays", "A"), on("hidden", "B")},
		}))
	}
	require.Len(t, g.users, 2)
	require.Equal(t, []string{"stays"}, after(device.Snapshot{
		Devices: []device.Device{gpu}, Ended: []device.WorkloadEnd{{Workload: device.WorkloadIdentity{ID: "hidden"}}},
	}), "an end counts even where the device cannot be read")
	gpu.ChildrenFault = device.NoFault
	require.Empty(t, after(device.Snapshot{Devices: []device.Device{gpu}}), "the MIG devices are gone")
}
