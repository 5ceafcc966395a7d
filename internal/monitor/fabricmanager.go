package monitor

import (
	"context"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// fabricManager is the part of a collection that looks for the daemon which runs the node's NVSwitches.
type fabricManager struct {
	// Only the calls of runner use daemon and misses.
	daemon *proc.Daemon
	runner *blocking.Runner
	// misses counts the collections that have not found the daemon, while none ever has.
	misses int
}

// A daemon that has never been found is looked for in the first few collections, and then in one of every searchEvery.
// That means listing every process, and on many nodes it runs outside the machine.
const searchEvery = 6

func (f *fabricManager) add(ctx context.Context, snapshot *device.Snapshot) {
	if f == nil || !slices.ContainsFunc(snapshot.Devices, mayNeedFabricManager) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
	defer cancel()
	snapshot.FabricManager, _ = blocking.Call(ctx, f.runner, func() device.Opt[int] {
		if !f.daemon.Seen() {
			if f.misses++; f.misses > searchEvery && f.misses%searchEvery != 0 {
				return device.Opt[int]{}
			}
		}
		return f.daemon.Find()
	})
}

// mayNeedFabricManager leaves out the GPUs of a rack, whose Fabric Manager runs on its switches.
func mayNeedFabricManager(dev device.Device) bool {
	for link := range dev.Each(device.NVLinkUp) {
		if dev.NVLinkEnds[link].MayBeSwitch() {
			return !dev.RackFabric
		}
	}
	return false
}
