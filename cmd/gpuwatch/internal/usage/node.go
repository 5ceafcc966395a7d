package usage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// Node is the history of this machine's receivers.
type Node struct {
	// Receivers counts those that were read.
	Receivers int
	// First is when the history begins. Latest is the last collection of a Collector that is running, or the zero time.
	First, Latest time.Time

	gpus  map[device.Key][]*gpuHistory
	picks *past.Query
	notes []string
	// dropped is when a recorder last said that it had lost records.
	dropped time.Time
}

// gpuHistory is what one receiver has recorded of a GPU and its MIG devices.
type gpuHistory struct {
	holdings []*history.Holding
	busID    string
	// read is when the GPU was read, and billed has the gaps in between too.
	read, billed Periods
	// older is the times from before the history had the seconds that nobody held.
	older Periods
}

// ReadNode reads the history of the devices and workloads that are picked. It fails if a receiver cannot be read, since
// a bill must not lack one.
func ReadNode(receivers []*state.Receiver, picks *past.Query) (n *Node, errs error) {
	n = &Node{Receivers: len(receivers), gpus: map[device.Key][]*gpuHistory{}, picks: picks}
	for _, receiver := range receivers {
		r, err := past.Open(receiver)
		if errs = errors.Join(errs, err); err != nil {
			continue
		}
		n.add(r.Holdings())
		if last := r.LastCollection(); time.Since(last).Abs() < longestWait(receiver) {
			n.Latest = later(n.Latest, last)
		}
		for _, skipped := range r.Skipped {
			n.notes = append(n.notes, fmt.Sprintf("Some use may be missing: %s.", skipped))
		}
		for _, drop := range r.Drops() {
			n.dropped = later(n.dropped, drop.Time)
		}
		r.Close()
	}
	return n, errs
}

// longestWait returns how old a running receiver's last collection can be.
func longestWait(receiver *state.Receiver) time.Duration {
	const defaultInterval, slack = 10 * time.Second, 2 * time.Second
	if verdicts, _ := receiver.Verdicts(); verdicts != nil { // there are none with health turned off
		return verdicts.Interval + slack
	}
	return defaultInterval + slack
}

// add takes the holdings of one receiver.
func (n *Node) add(holdings []*history.Holding) {
	gpus := map[device.Key]*gpuHistory{}
	for _, h := range holdings {
		if !n.picks.TakesDevice(h.Device) {
			continue
		}
		key := cmp.Or(h.Device.Parent, h.Device.Key)
		g := gpus[key]
		if g == nil {
			g = &gpuHistory{}
			gpus[key], n.gpus[key] = g, append(n.gpus[key], g)
		}
		g.holdings, g.busID = append(g.holdings, h), cmp.Or(g.busID, h.Device.BusID)
		for span := range h.Spans() {
			g.note(h, &span)
			if n.First.IsZero() || span.From.Before(n.First) {
				n.First = span.From
			}
		}
	}
	for _, g := range gpus {
		g.read, g.billed, g.older = Union(g.read), Union(g.billed), Union(g.older)
	}
}

func (g *gpuHistory) note(h *history.Holding, span *history.Span) {
	p := Period{span.From, span.To}
	g.billed = g.billed.Extended(p)
	// Older versions marked no gaps, but recorded a total in every hour in which they ran.
	if h.Workload.Kind == device.WorkloadUnattributed && !span.Gap && (span.GPUTime.OK || p.Seconds() < 2*secondsPerHour) {
		if g.read = g.read.Extended(p); !span.GPUTime.OK {
			g.older = g.older.Extended(p)
		}
	}
}

// Tally adds up the query's period.
func (n *Node) Tally(q *Query) *Tally {
	t, parts := NewTally(q), q.Parts()
	t.Notes = slices.Clone(n.notes)
	if n.dropped.After(q.Period.From) {
		t.Notes = append(t.Notes, fmt.Sprintf("Some use before %s may be missing: the disk did not take all records in time.",
			n.dropped.In(q.Period.From.Location()).Format(time.DateTime)))
	}
	// A GPU that has taken another's place is the same one, as far as missing data goes.
	slots := map[string]Periods{}
	var older time.Duration
	for key, receivers := range n.gpus {
		for i, counts := range divide(receivers, q.Period) {
			g := receivers[i]
			for _, h := range g.holdings {
				if n.picks.TakesWorkload(h.Workload) {
					t.addHolding(h, counts, parts)
				}
			}
			if slot := cmp.Or(g.busID, string(key)); g.billed.Overlap(q.Period) > 0 {
				slots[slot], older = Union(slots[slot], g.read), older+g.older.Overlap(q.Period)
			}
		}
	}
	if older > 0 {
		t.Notes = append(t.Notes, "A part of the period is from before the Collector counted the hours that nobody held.")
	}
	gaps := Periods{q.Period}
	for _, read := range slots {
		t.Coverage.Seconds, gaps = t.Coverage.Seconds+read.Overlap(q.Period).Seconds(), gaps.Without(read)
	}
	t.Coverage.GPUs, t.Coverage.Gaps = len(slots), gaps
	return t
}

// divide returns the times for which each receiver of a GPU counts, so that none counts twice. One that read the GPU
// goes before one that only billed a gap, and of those the one that read it for longest.
func divide(receivers []*gpuHistory, p Period) []Periods {
	slices.SortStableFunc(receivers, func(a, b *gpuHistory) int { return cmp.Compare(b.read.Overlap(p), a.read.Overlap(p)) })
	counts := make([]Periods, len(receivers))
	var taken Periods
	for i, g := range receivers {
		counts[i], taken = g.read.Without(taken), Union(taken, g.read)
	}
	for i, g := range receivers {
		counts[i], taken = Union(counts[i], g.billed.Without(taken)), Union(taken, g.billed)
	}
	return counts
}

// addHolding adds what a holding spent in the times that count.
func (t *Tally) addHolding(h *history.Holding, counts, parts Periods) {
	w := h.Workload
	use := Use{
		Kind: w.Kind, ID: w.ID, User: w.User, Account: w.Account, Namespace: w.Namespace, Model: h.Device.Model,
		Name: NameOf(w.ContainerName, w.JobName, w.ArrayID),
	}
	flush := func() {
		// What nobody held has its row even if that is nothing.
		ofNobody := w.Kind == device.WorkloadUnattributed && !use.Part.To.IsZero()
		if !use.IsNothing() || ofNobody {
			t.Add(&use)
		}
	}
	for span := range h.Spans() {
		p := Period{span.From, span.To}
		spent := Spent{
			Held: span.GPUTime.Value, Measured: span.GPUTime.Value - span.Unmeasured, Busy: span.BusyTime.Value, Joules: span.Energy,
			Progress: device.Progress{Stalled: span.Stalled, Activity: device.Some(span.Activity)},
		}
		for _, part := range parts.from(p.From) {
			if !part.From.Before(p.To) {
				break
			}
			fraction := counts.Overlap(p.Within(part)).Seconds() / p.Seconds()
			if fraction == 0 {
				continue
			}
			if part != use.Part {
				flush()
				use.Part, use.Spent = part, Spent{}
			}
			use.add(spent.Times(fraction))
		}
	}
	flush()
}
