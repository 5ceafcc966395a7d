package nvidiagpureceiver

import (
	"maps"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

// deviceTimes knows when each device of the latest snapshot was read. With a slow driver that is not the snapshot's time.
type deviceTimes struct {
	now pcommon.Timestamp
	// processes has the time of each device's list of processes.
	processes map[device.Key]pcommon.Timestamp
	// parents has the GPU of each MIG device. A pending GPU keeps its entries, since the snapshot lacks its MIG devices.
	parents map[device.Key]device.Key
	// delays has the devices whose readings are pending, or were asked for by an earlier collection.
	delays map[string]series.Delay
}

func (t *deviceTimes) update(snapshot *device.Snapshot) {
	if t.processes == nil {
		t.processes, t.parents = map[device.Key]pcommon.Timestamp{}, map[device.Key]device.Key{}
		t.delays = map[string]series.Delay{}
	}
	t.now = pcommon.NewTimestampFromTime(snapshot.Time)
	clear(t.processes)
	clear(t.delays)
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		t.processes[dev.Key] = pcommon.NewTimestampFromTime(snapshot.TimeOf(dev, device.ProcessCount))
		if dev.Pending {
			t.delays[string(dev.Key)] = series.Delay{Pending: true}
		} else if !dev.Time.IsZero() && dev.Time.Before(snapshot.Time) {
			t.delays[string(dev.Key)] = series.Delay{Asked: pcommon.NewTimestampFromTime(dev.Time)}
		}
		if dev.Kind == device.MIG {
			t.parents[dev.Key] = dev.Parent
		}
	}
	maps.DeleteFunc(t.parents, func(mig, gpu device.Key) bool {
		_, listed := t.processes[mig]
		return !listed && !t.pending(gpu)
	})
	for mig, gpu := range t.parents {
		if t.pending(gpu) {
			t.delays[string(mig)], t.processes[mig] = series.Delay{Pending: true}, t.processes[gpu]
		}
	}
}

func (t *deviceTimes) pending(key device.Key) bool { return t.delays[string(key)].Pending }

// ofProcesses returns the time of the points of the processes and workloads on a device, which may have gone.
func (t *deviceTimes) ofProcesses(key device.Key) pcommon.Timestamp {
	if at, ok := t.processes[key]; ok {
		return at
	}
	return t.now
}
