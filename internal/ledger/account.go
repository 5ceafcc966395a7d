package ledger

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// account is a workload's totals on one device.
type account struct {
	// gpu is the device itself, or a MIG device's parent.
	gpu device.Key
	// since is when the counters were 0.
	since                     time.Time
	gpuTime, busyTime, energy counter
	// unreported is the part of progress that has been credited since the last collection.
	progress, unreported device.Progress
	// closed is when the workload was found to have left the device, and justClosed is true if that was in the last
	// collection.
	closed     device.Opt[time.Time]
	justClosed bool
	// allocated is true if the workload had the device from a scheduler when it was last listed.
	allocated bool
	share     device.Opt[float64]
	// unconfirmed is what it has spent by an allocation that the scheduler has not confirmed since.
	unconfirmed run
	// displaced is true if another workload has come to the device since that confirmation.
	displaced bool
	// unmetered is its part of the seconds on the device's meter that wait for their joules.
	unmetered float64
	// awaited is true if the collection under way knows of a process of the workload that may still be on the device.
	awaited bool
	// charged is false while all that was spent on it has been withheld.
	charged bool
	// use is what the collection under way found, or nil.
	use *workloadUse
}

// startTime returns the start of counters that begin with a reading: no later than its collection, and in a form that is
// the same after it has been stored.
func startTime(read, collected time.Time) time.Time {
	return min(nanosOf(read), nanosOf(collected)).time()
}

// open reports whether there is an account, and its workload may still be on the device.
func (a *account) open() bool { return a != nil && !a.closed.OK }

// close notes that the workload has left the device. What was never confirmed is not billed.
func (a *account) close(now time.Time, s *splitter) {
	s.unbill(a.gpu, a.unconfirmed.spent)
	a.closed, a.justClosed = device.Some(now), true
	a.allocated, a.unconfirmed, a.displaced, a.unmetered = false, run{}, false, 0
}

// begin starts the counters for which spent has a figure, and adds nothing to them.
func (a *account) begin(spent device.Spent) {
	a.gpuTime.total.OK = a.gpuTime.total.OK || spent.GPUTime.OK
	a.busyTime.total.OK = a.busyTime.total.OK || spent.BusyTime.OK
	a.energy.total.OK = a.energy.total.OK || spent.Energy.OK
}

// restart is for a workload whose attributes have changed. Its counters are then new series, which must not show again
// what the old ones did.
func (a *account) restart(since time.Time) {
	a.since, a.progress = since, a.unreported
	for _, c := range []*counter{&a.gpuTime, &a.busyTime, &a.energy} {
		c.total.Value -= c.reported.Value
		c.reported = device.Opt[float64]{}
	}
}

func (a *account) add(spent device.Spent) {
	a.charged = true
	device.Add(&a.gpuTime.total, spent.GPUTime)
	device.Add(&a.busyTime.total, spent.BusyTime)
	device.Add(&a.energy.total, spent.Energy)
}

// reportMeasured reports the counters for which this collection has a figure.
func (a *account) reportMeasured(latest device.Spent) device.Spent {
	return device.Spent{
		GPUTime:  a.gpuTime.reportIf(latest.GPUTime.OK),
		BusyTime: a.busyTime.reportIf(latest.BusyTime.OK),
		Energy:   a.energy.reportIf(latest.Energy.OK),
	}
}

// reportAll reports the counters that have ever had a figure.
func (a *account) reportAll() device.Spent {
	return a.reportMeasured(device.Spent{GPUTime: a.gpuTime.total, BusyTime: a.busyTime.total, Energy: a.energy.total})
}

// counter is a total whose first point is 0, because a backend sees only the growth between points. What it has by
// then shows in its second point.
type counter struct {
	total device.Opt[float64]
	// reported is its latest point.
	reported device.Opt[float64]
}

func (c *counter) reportIf(wanted bool) device.Opt[float64] {
	switch {
	case !wanted:
		return device.Opt[float64]{}
	case c.reported.OK:
		c.reported = c.total
	default:
		c.reported = device.Some(0.0)
	}
	return c.reported
}
