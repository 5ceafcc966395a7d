package history

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// holdingKey names one series of cumulative figures.
type holdingKey struct {
	workload device.WorkloadKey
	device   device.Key
	since    int64
}

// followed is a holding as a snapshot last had it.
type followed struct {
	workload *device.WorkloadIdentity
	holding  *device.Holding
	device   *Device
	// seen is the time of that snapshot, or that of the workload's end if the snapshot told of one.
	seen time.Time
	// collection is the number of that snapshot.
	collection uint32
	// grown is true if the figures are not those last recorded, and due if they are to be recorded now.
	grown, due bool
}

// totals decides when each holding's figures are recorded: at the first collection of each hour and of the process,
// when the workload leaves the device, and when the process stops.
type totals struct {
	hour       time.Time
	collection uint32
	holdings   map[holdingKey]*followed
}

func (t *totals) isNewHour(now time.Time) bool { return !now.Truncate(time.Hour).Equal(t.hour) }

// longestAbsence is how long a holding may be missing from the snapshots before its last figures are recorded. It is
// missing whenever its GPU has not answered, which with a slow driver is every other collection.
const longestAbsence = 5 * time.Minute

// advance offers what is due to record. What that refuses is offered again after the next collection.
func (t *totals) advance(snapshot *device.Snapshot, record func(*total) bool) {
	if t.holdings == nil {
		t.holdings = map[holdingKey]*followed{}
	}
	newHour := t.isNewHour(snapshot.Time)
	t.hour, t.collection = snapshot.Time.Truncate(time.Hour), t.collection+1
	// A workload that ended while the Collector was down did so long before this snapshot.
	ended := make(map[device.WorkloadKey]time.Time, len(snapshot.Ended))
	for i := range snapshot.Ended {
		ended[snapshot.Ended[i].Workload.Key()] = snapshot.Ended[i].Time
	}
	for i := range snapshot.Workloads {
		w := &snapshot.Workloads[i]
		for j := range w.Holdings {
			h := &w.Holdings[j]
			key := holdingKey{w.Key(), h.Device, h.Since.UnixNano()}
			f := t.holdings[key]
			if f == nil {
				f = &followed{holding: &device.Holding{Current: true}}
				t.holdings[key] = f
			}
			f.grown = f.grown || h.Spent != f.holding.Spent
			left := f.holding.Current && !h.Current && w.Kind != device.WorkloadUnattributed
			f.due = f.due || left && f.grown
			f.workload, f.holding, f.seen, f.collection = &w.WorkloadIdentity, h, snapshot.Time, t.collection
			if end, found := ended[key.workload]; found && left && end.After(h.Since) {
				f.seen = end
			}
			if f.device == nil || f.device.Model == "" {
				f.device = findDevice(snapshot, h.Device)
			}
		}
	}
	for _, f := range t.holdings {
		if f.collection == t.collection {
			f.due = f.due || newHour
		} else if f.grown {
			f.due = f.due || newHour || snapshot.Time.Sub(f.seen).Abs() > longestAbsence
		}
	}
	t.recordDue(record)
}

// findDevice gives the key alone for a device that has gone.
func findDevice(snapshot *device.Snapshot, key device.Key) *Device {
	for i := range snapshot.Devices {
		if dev := &snapshot.Devices[i]; dev.Key == key {
			return new(deviceOf(&dev.Identity))
		}
	}
	return &Device{Key: key, Index: -1}
}

// finish records every figure that has not been.
func (t *totals) finish(record func(*total) bool) {
	for _, f := range t.holdings {
		f.due = f.due || f.grown
	}
	t.recordDue(record)
}

// recordDue records the holdings that are due, in one line for each workload, and forgets those that have gone.
func (t *totals) recordDue(record func(*total) bool) {
	type line struct {
		workload *device.WorkloadIdentity
		seen     time.Time
	}
	lines := map[line][]*followed{}
	for key, f := range t.holdings {
		if f.due {
			lines[line{f.workload, f.seen}] = append(lines[line{f.workload, f.seen}], f)
		}
		// One that has gone is not offered again, so that a disk that is blocked cannot make them pile up.
		if gone := f.collection != t.collection; gone && (f.due || !f.grown) {
			delete(t.holdings, key)
		}
	}
	for l, holdings := range lines {
		next := total{Time: l.seen.UTC(), Workload: workloadOf(l.workload)}
		for _, f := range holdings {
			next.Holdings = append(next.Holdings, holdingTotal{*f.device, f.holding.Since.UTC(), spentOf(f.holding.Spent)})
		}
		if record(&next) {
			for _, f := range holdings {
				f.grown, f.due = false, false
			}
		}
	}
}
