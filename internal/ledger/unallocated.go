package ledger

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// capacity is where the account of one GPU's time stands. What no holder has had of it is unallocated.
type capacity struct {
	// at is when all that was on the GPU was last listed, and held the GPU-seconds that have been billed since.
	at   time.Time
	held float64
	// unallocated was 0 at since.
	unallocated float64
	since       time.Time
}

// countUnallocated takes a GPU's intervals once their time has been split. If a MIG device has not been read, the rest
// waits until it has.
func (s *splitter) countUnallocated(snapshot *device.Snapshot, gpu *device.Device, intervals []*interval) {
	c, now := s.capacities[gpu.Key], snapshot.TimeOf(gpu, device.ProcessCount)
	unread := func(dev device.Device) bool { return dev.Parent == gpu.Key && !dev.ProcessesKnown() }
	listed := gpu.ProcessesKnown() || gpu.ChildrenKnown() && !gpu.Pending && !slices.ContainsFunc(snapshot.Devices, unread)
	if c == nil {
		if listed {
			s.capacities[gpu.Key] = &capacity{at: now, since: s.unheldSince(gpu.Key, startTime(now, snapshot.Time))}
		}
		return
	}
	for _, in := range intervals {
		for _, use := range in.uses {
			c.held += use.spent.GPUTime.Value
		}
	}
	if listed && now.After(c.at) {
		// A MIG device that was read a little later than its GPU can have had more than there was. That is made up for next time.
		rest := now.Sub(c.at).Seconds() - c.held
		if rest < roundingError {
			rest = min(rest, 0)
		}
		c.at, c.held, c.unallocated = now, max(-rest, 0), c.unallocated+max(rest, 0)
	}
}

// roundingError is the most seconds by which portions that add up to a whole can miss it.
const roundingError = 1e-9

// unheldSince returns when the time and the energy that nobody held of a GPU were 0. Both have the time of the first.
func (s *splitter) unheldSince(gpu device.Key, ifNew time.Time) time.Time {
	if c := s.capacities[gpu]; c != nil {
		return c.since
	} else if e := s.energy[gpu]; e != nil {
		return e.since
	}
	return ifNew
}

// unbill gives to nobody what a workload was taken to have spent on a GPU.
func (s *splitter) unbill(gpu device.Key, spent device.Spent) {
	s.unattribute(gpu, spent.Energy.Value)
	if c := s.capacities[gpu]; c != nil {
		c.unallocated += spent.GPUTime.Value
	}
}

// unheld returns the time and the energy that nobody has held so far, of each GPU that this collection has read them of.
func (s *splitter) unheld(devices []device.Device, complete completeness) (holdings []device.Holding) {
	for i := range devices {
		gpu := &devices[i]
		var spent device.Spent
		if e := s.energy[gpu.Key]; e != nil && gpu.Present().Has(device.Energy) {
			spent.Energy = device.Some(e.unattributed)
		}
		if c := s.capacities[gpu.Key]; c != nil && complete[gpu.Key] {
			spent.GPUTime = device.Some(c.unallocated)
		}
		if spent != (device.Spent{}) {
			holdings = append(holdings, device.Holding{Device: gpu.Key, Since: s.unheldSince(gpu.Key, time.Time{}), Spent: spent})
		}
	}
	return holdings
}
