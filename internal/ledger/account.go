package ledger

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// account is a workload's totals on one device.
type account struct {
	// gpu is the device itself, or a MIG device's parent.
	gpu                       device.Key
	gpuTime, busyTime, energy counter
	lastSeen                  time.Time
	// closed is when the workload was found to have left the device.
	closed device.Opt[time.Time]
	// charged is false while all that was spent on it has been withheld.
	charged bool
	// use is what the collection under way found, or nil.
	use *workloadUse
}

// begin starts the counters for which spent has a figure, and adds nothing to them.
func (a *account) begin(spent device.Spent) {
	a.gpuTime.total.OK = a.gpuTime.total.OK || spent.GPUTime.OK
	a.busyTime.total.OK = a.busyTime.total.OK || spent.BusyTime.OK
	a.energy.total.OK = a.energy.total.OK || spent.Energy.OK
}

// restart is for a workload whose attributes have changed. Its counters are then new series, which must not show again
// what the old ones did.
func (a *account) restart() {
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
