package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// holding is one workload on one device, or what nobody held of a GPU.
type holding struct {
	holdingKey
	details
	since time.Time
	// windows has those with a reading of it, in order.
	windows []*window
	// total is what each counter had before the period, and then what has been billed up to.
	total        [counters]float64
	unknownStart [counters]bool
	// lastBefore is the end of the window with its last sample before the period, if one was found.
	lastBefore time.Time
}

// firstWith returns the first window that has a value of a counter.
func (h *holding) firstWith(c counter) (*window, bool) {
	for _, w := range h.windows {
		if w.readings[h.holdingKey].last[c].OK {
			return w, true
		}
	}
	return nil, false
}

// grow moves a counter on to a reading, and returns by how much.
func (h *holding) grow(c counter, to *reading) float64 {
	growth := max(to.last[c].Value-h.total[c], 0)
	h.total[c] += growth
	return growth
}

// growProgress moves the counters of progress on to a reading. Activity counts only if all of its parts are there.
func (h *holding) growProgress(to *reading) (p device.Progress) {
	p.Stalled = device.Opt[float64]{Value: h.grow(stalled, to), OK: to.last[stalled].OK}
	if !slices.ContainsFunc(to.last[profiled:], func(part device.Opt[float64]) bool { return !part.OK }) {
		p.Activity = device.Some(device.Activity{
			Measured: h.grow(profiled, to), SM: h.grow(smActive, to), Tensor: h.grow(tensorActive, to), FLOP: h.grow(flopActive, to),
		})
	}
	return p
}

func (r *reader) tally() *usage.Tally {
	t, parts := usage.NewTally(r.query), r.query.Parts()
	// A counter goes on when its host is given another name, so the series of the new name begins where the old one ended.
	billed := map[holdingKey]*holding{}
	// Sums of floats depend on their order, and a report should be the same each time.
	for _, h := range slices.SortedFunc(maps.Values(r.holdings), func(a, b *holding) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.workload, b.workload),
			cmp.Compare(a.id, b.id), cmp.Compare(a.owner, b.owner), cmp.Compare(a.kind, b.kind),
			a.windows[0].From.Compare(b.windows[0].From), slices.Compare(a.total[:], b.total[:]), cmp.Compare(a.host, b.host))
	}) {
		anywhere := h.holdingKey
		anywhere.host = ""
		if before := billed[anywhere]; before != nil {
			for c, total := range before.total {
				h.total[c] = cmp.Or(total, h.total[c])
			}
		}
		r.bill(t, h, parts)
		billed[anywhere] = h
	}
	t.Coverage, t.Notes = r.coverage(), append(r.server.notes(), r.notes()...)
	return t
}

// bill adds the growth of a holding's counters in each window.
func (r *reader) bill(t *usage.Tally, h *holding, parts []period) {
	gpu := r.gpuOf(h.deviceKey)
	gaps, share := r.gaps[gpu], 1.0
	use := usage.Use{
		Kind: kindOf(h.kind), ID: text(h.workload), User: text(h.user), Account: text(h.account), Namespace: text(h.namespace),
		Name: usage.NameOf(text(h.container), text(h.jobName), text(h.arrayID)), Model: text(r.hardware[gpu].model),
	}
	for i, w := range h.windows {
		for len(parts) > 1 && !parts[0].To.Truncate(time.Millisecond).After(w.From) {
			parts = parts[1:]
		}
		now := w.readings[h.holdingKey]
		use.Part, use.Spent = parts[0], usage.Spent{Held: h.grow(held, now) + h.grow(unallocated, now), Busy: h.grow(busy, now)}
		if now.last[energy].OK {
			use.Joules = device.Some(h.grow(energy, now))
		}
		if use.Progress = h.growProgress(now); use.IsNothing() {
			continue // A counter stays for a while after its workload has ended.
		}

		w.billed[gpu] += use.Held

		// The growth is that from the last sample before the window to the last in it, or to the workload's end.
		span := period{From: later(startOf(gaps, w.From), h.since), To: startOf(gaps, w.To)}
		if h.unknownStart[held] && i == 0 && len(gaps) > 0 && !gaps[0].From.After(span.From) {
			span.From = gaps[0].To
		}
		if i == len(h.windows)-1 {
			span.To = earlier(span.To, span.From.Add(time.Duration(use.Held/share*float64(time.Second))))
		} else if span.Seconds() > 0 && use.Held > 0 {
			share = min(use.Held/span.Seconds(), 1)
		}
		span.To = later(span.To, span.From.Add(time.Millisecond))

		if now.last[busy].OK {
			// Time is billed across a restart of the Collector, and work is not. So only the work in a gap counts as measured.
			measured := (1 - now.unmeasured) * (1 - gaps.Overlap(span).Seconds()/span.Seconds())
			use.Measured = min(max(use.Held*measured, use.Busy), use.Held)
		}
		r.addByLabels(t, use, object{h.namespace, h.pod}, span)
	}
}

// addByLabels divides a use between the values that its pod's labels had, by time.
func (r *reader) addByLabels(t *usage.Tally, use usage.Use, pod object, span period) {
	if len(r.labels) == 0 || pod.namespace == "" {
		t.Add(&use)
		return
	}
	for _, piece := range cutAtChanges(r.labels, pod, span) {
		part := use
		part.Spent, part.Labels = use.Times(piece.Seconds()/span.Seconds()), map[string]string{}
		for _, l := range r.labels {
			part.Labels[l.name] = text(l.valueAt(pod, piece.From))
		}
		t.Add(&part)
	}
}

func text(v model.LabelValue) string { return device.Text(string(v), device.MaxPath) }

// kindOf takes the kind of a newer agent for unknown.
func kindOf(name model.LabelValue) device.WorkloadKind {
	for kind := range device.WorkloadNomadTask + 1 {
		if kind.String() == string(name) {
			return kind
		}
	}
	return device.WorkloadUnknown
}

// overbilled finds the GPUs that two receivers have billed. Each keeps its own counters, and no label tells whose they are.
func (r *reader) overbilled() (hosts map[model.LabelValue]bool, seconds float64) {
	// A counter can lag by a collection and a scrape.
	const lag = 10 * time.Minute
	hosts = map[model.LabelValue]bool{}
	for _, w := range r.windows {
		for gpu, billed := range w.billed {
			gaps := r.gaps[gpu]
			had := period{From: startOf(gaps, w.From), To: w.To}
			ofAnyLength := r.beginsInOutage && len(gaps) > 0 && !later(gaps[0].From, had.From).After(r.query.Period.From)
			if excess := billed - had.Seconds(); excess > lag.Seconds() && !ofAnyLength {
				hosts[gpu.host], seconds = true, seconds+excess
			}
		}
	}
	return hosts, seconds
}

func (r *reader) notes() (notes []string) {
	noUnallocated, noModel := map[model.LabelValue]bool{}, map[model.LabelValue]bool{}
	for _, w := range r.windows {
		counted := map[deviceKey]bool{}
		for key, reading := range w.readings {
			gpu := r.gpuOf(key.deviceKey)
			counted[gpu] = counted[gpu] || reading.last[unallocated].OK
		}
		for gpu, isCounted := range counted {
			if !isCounted && !r.withoutSince[gpu.host] {
				noUnallocated[gpu.host] = true
			}
			if r.hardware[gpu].model == "" {
				noModel[gpu.host] = true
			}
		}
	}
	onHosts := func(hosts map[model.LabelValue]bool, format string) {
		if names := slices.Sorted(maps.Keys(hosts)); len(names) == 1 {
			notes = append(notes, fmt.Sprintf(format, text(names[0])))
		} else if len(names) > 1 {
			notes = append(notes, fmt.Sprintf(format, fmt.Sprintf("%s and %d more", text(names[0]), len(names)-1)))
		}
	}
	onHosts(r.withoutSince, "The period has series of older agents, from %s. They lack nvidia_gpu_workload_since and are left out.")
	onHosts(noUnallocated, "Unallocated time is missing for some GPUs of %s. Older agents do not count it.")
	onHosts(noModel, "The model is unknown for some GPUs of %s, which have no nvidia_gpu_info.")
	if hosts, seconds := r.overbilled(); len(hosts) > 0 {
		onHosts(hosts, fmt.Sprintf("The figures are too high: GPUs of %%s are billed at least %.2f hours more than they had. "+
			"Let only one receiver read each GPU.", seconds/3600))
	}
	if r.beginsInOutage {
		notes = append(notes, "Some GPUs had no data when the period began. Their use since their last sample before it is counted in it.")
	}
	if r.beginsUnknown {
		notes = append(notes, "Some counters are older than the period and have no sample before it. They count from their first sample.")
	}
	return notes
}
