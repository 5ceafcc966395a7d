package history

import (
	"cmp"
	"os"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// mostWaiting bounds the bytes of each stream that wait for the disk. Past it, new records are dropped and counted.
const mostWaiting = 2 << 20

// Recorder takes what happens, and keeps it in memory until Flush. Only Flush does I/O, and one goroutine at a time
// may call it. The other methods may be called from any goroutine.
type Recorder struct {
	wake   func()
	writer writer
	// recovered is true once Flush has taken over the counters of the run before.
	recovered bool

	mu      sync.Mutex // guards all following fields
	waiting [numStreams][]byte
	// writing has the number of bytes that Flush has taken from each stream, and may have to give back.
	writing [numStreams]int
	dropped int
	// expiryDue is set every hour, so that old files go even while nothing is recorded.
	expiryDue bool
	totals    totals
	recent    map[device.Key]*recentSamples
}

// NewRecorder returns a recorder that calls wake when so much waits that it needs a Flush soon. wake must not block.
// Flush calls warn for each file that it finds unfit to write to, and passes over.
func NewRecorder(wake func(), warn func(error)) *Recorder {
	return &Recorder{wake: wake, writer: writer{limits: defaultLimits, warn: warn}, recent: map[device.Key]*recentSamples{}}
}

// Event records an event.
func (r *Recorder) Event(event device.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := event.(type) {
	case device.XIDEvent:
		s := minorStream
		if e.Class == device.XIDFatal {
			s = fatalXIDStream
		}
		add(r, s, &Event{
			Time: e.Time.UTC(), Kind: KindXID, Device: deviceOf(&e.Device), XID: &XID{e.Code, e.Class, e.Meaning, e.Detail},
			Count: e.Count, Action: e.Action, Workloads: firstFew(e.Workloads),
		})
	case device.SXIDEvent:
		s, sxid := minorStream, SXID{Code: e.Code, Switch: e.Switch, Fatal: e.Fatal, Detail: e.Detail}
		if e.Fatal {
			s = fatalXIDStream
		}
		if e.Link.OK {
			sxid.Link = &e.Link.Value
		}
		add(r, s, &Event{
			Time: e.Time.UTC(), Kind: KindSXID, SXID: &sxid, Count: e.Count, Action: e.Action,
			NearestGPUs: devicesOf(e.GPUs), Workloads: firstFew(e.Workloads),
		})
	case device.HealthChange:
		record := Event{
			Time: e.Time.UTC(), Kind: KindHealth, Device: deviceOf(&e.Device), State: &e.Verdict.State,
			Action: e.Verdict.Action, Conditions: e.Verdict.Holding, NearestGPUs: devicesOf(e.NearestGPUs), Workloads: firstFew(e.Workloads),
		}
		if e.Before.OK {
			record.Before = &e.Before.Value
		}
		add(r, healthStream, &record)
		if e.Verdict.State > e.Before.Value {
			r.keepSamples(&e.Device, e.Time)
		}
	case device.PresenceChange:
		s, kind := healthStream, KindRemoved
		if e.Device.Kind == device.MIG {
			s = minorStream
		}
		if e.Added {
			kind = KindAdded
		}
		add(r, s, &Event{Time: e.Time.UTC(), Kind: kind, Device: deviceOf(&e.Device)})
	case device.Clearance:
		add(r, healthStream, &Event{
			Time: e.Time.UTC(), Kind: KindCleared, Device: deviceOf(&e.Device), User: e.User, Conditions: e.Cleared,
		})
	case device.WorkloadEnd:
		add(r, endStream, &End{
			Time: e.Time.UTC(), ID: e.ID, Workload: workloadOf(&e.Workload), Seconds: e.Duration.Round(time.Millisecond).Seconds(),
			Spent: spentOf(e.Spent), Outcome: outcomeOf(&e), PeakMemory: figure(e.PeakMemory), Interrupted: e.Interrupted,
		})
	case device.FindingChange:
		add(r, minorStream, r.totals.findingEvent(&e))
	}
}

// Collected takes a snapshot's samples, and records the totals that are due.
func (r *Recorder) Collected(snapshot *device.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sampleSnapshot(snapshot)
	r.expiryDue = r.expiryDue || r.totals.isNewHour(snapshot.Time)
	r.totals.advance(snapshot, r.addTotal)
}

// Stopping records the totals of the workloads that are still running. Call it before the last Flush.
func (r *Recorder) Stopping() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.finish(r.addTotal)
}

func (r *Recorder) addTotal(s stream, t *total) bool { return tryAdd(r, s, t) }

// add is tryAdd for a record that will not be offered again.
func add[R any](r *Recorder, s stream, record *R) {
	if !tryAdd(r, s, record) {
		r.dropped++
	}
}

// tryAdd reports whether there was room for the record to wait. The caller holds mu.
func tryAdd[R any](r *Recorder, s stream, record *R) bool {
	size := len(r.waiting[s]) + r.writing[s]
	if size >= mostWaiting {
		return false
	}
	line, err := encode(record)
	if err != nil {
		return false
	}
	r.waiting[s] = append(r.waiting[s], line...)
	if size > mostWaiting/2 {
		r.wake()
	}
	return true
}

// hasWork reports whether Flush has anything to do.
func (r *Recorder) hasWork() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, lines := range r.waiting {
		if len(lines) > 0 {
			return true
		}
	}
	return r.expiryDue || r.dropped > 0
}

// Flush writes what is waiting into a receiver's private folder. What the disk does not take waits for the next call.
func (r *Recorder) Flush(private *os.Root) error {
	if !r.hasWork() {
		return nil
	}
	folder, err := r.writer.openFolder(private)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }() // closing a folder cannot lose anything

	now := time.Now()
	taken := r.take(now)
	if !r.recovered {
		r.recovered, taken[totalStream] = true, append(linesOfLastRun(private), taken[totalStream]...)
	}
	err = r.writer.makeRoom(folder, now, 0)
	for s := range numStreams {
		left, failure := r.writer.append(folder, s, taken[s], now)
		r.giveBack(s, left)
		err = cmp.Or(err, failure)
	}
	return err
}

// linesOfLastRun returns the totals that a kill or a power cut has left only in the saved counters. The first Flush
// comes before those are written over.
func linesOfLastRun(private *os.Root) (lines []byte) {
	saved, _ := savedTotals(private) // the monitor warns of a file that cannot be read
	for i := range saved {
		line, _ := encode(&saved[i]) // what was JSON can be again
		lines = append(lines, line...)
	}
	return lines
}

func (r *Recorder) take(now time.Time) (taken [numStreams][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// The count waits until the disk has taken some of the backlog, so that a long outage gives one event and not many.
	backlog := false
	for s, lines := range r.waiting {
		taken[s], r.waiting[s], r.writing[s] = lines, nil, len(lines)
		backlog = backlog || len(lines) >= mostWaiting
	}
	if r.dropped > 0 && !backlog {
		line, _ := encode(&Event{Time: now.UTC(), Kind: KindDropped, Count: r.dropped}) // nothing in it can fail
		taken[healthStream], r.dropped = append(taken[healthStream], line...), 0
	}
	r.expiryDue = false
	return taken
}

// giveBack puts the lines that were not written in front of those that have come since.
func (r *Recorder) giveBack(s stream, lines []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.writing[s] = 0; len(lines) > 0 {
		r.waiting[s] = append(lines, r.waiting[s]...)
	}
}
