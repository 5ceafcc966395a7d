package usage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	secondsPerHour = 3600
	joulesPerKWh   = 3.6e6
)

// Report is a tally in hours and money.
type Report struct {
	Period
	By       []Grouping `json:"by"`
	Currency string     `json:"currency,omitempty"`
	Prices   Rates      `json:"prices,omitzero"`
	// Rows has those of each day together, the largest first and what nobody held last. WriteJSON writes them.
	Rows     []*Row  `json:"-"`
	Total    Figures `json:"total"`
	Coverage Missing `json:"coverage"`
	// Notes has whole sentences about what may be missing or wrong.
	Notes []string `json:"notes"`

	// Columns names the Values of each row.
	Columns []string `json:"-"`
	Priced  bool     `json:"-"`
}

// Figures is what a row adds up to. What is not known is nil.
type Figures struct {
	Hours float64 `json:"gpu_hours"`
	// Busy, Idle and Unmeasured divide the hours that were held.
	Busy       *float64 `json:"busy_gpu_hours"`
	Idle       *float64 `json:"idle_gpu_hours"`
	Unmeasured *float64 `json:"unmeasured_gpu_hours"`
	KWh        *float64 `json:"energy_kwh"`
	Cost       *float64 `json:"cost"`
	// Stalled hours are among the busy and idle ones.
	Stalled *float64 `json:"stalled_gpu_hours"`
	// SM, Tensor and FLOP are means over the Profiled hours.
	SM       *float64 `json:"sm_utilization"`
	Tensor   *float64 `json:"tensor_utilization"`
	FLOP     *float64 `json:"flop_utilization"`
	Profiled *float64 `json:"profiled_gpu_hours"`
}

// figureNames names what all returns.
var figureNames = [...]string{
	"gpu_hours", "busy_gpu_hours", "idle_gpu_hours", "unmeasured_gpu_hours", "energy_kwh", "cost",
	"stalled_gpu_hours", "sm_utilization", "tensor_utilization", "flop_utilization", "profiled_gpu_hours",
}

func (f *Figures) all() [len(figureNames)]*float64 {
	return [...]*float64{&f.Hours, f.Busy, f.Idle, f.Unmeasured, f.KWh, f.Cost, f.Stalled, f.SM, f.Tensor, f.FLOP, f.Profiled}
}

// Row is one group of workloads, or what nobody held.
type Row struct {
	Unallocated bool
	Values      []string
	Figures
}

// Kind is the value of the column row.
func (r *Row) Kind() string {
	if r.Unallocated {
		return "unallocated"
	}
	return "held"
}

// Rates is the prices that were used, so that one which was mistyped or has found the wrong model can be seen.
type Rates struct {
	GPUHour map[string]float64 `json:"gpu_hour,omitempty"`
	KWh     *float64           `json:"kwh,omitempty"`
}

// Missing says how much of the period has no data.
type Missing struct {
	GPUs  int      `json:"gpus"`
	Hours float64  `json:"no_data_gpu_hours"`
	Ratio float64  `json:"no_data_ratio"`
	Gaps  []Period `json:"gaps"`
}

// Report returns the rows so far.
func (t *Tally) Report() *Report {
	q := t.query
	r := &Report{
		Period: q.Period, By: q.By, Currency: q.Prices.currency, Rows: make([]*Row, 0, len(t.groups)), Coverage: t.missing(),
		Notes: append([]string{}, t.Notes...), Columns: q.columns(), Priced: q.Prices.given(),
	}
	prices := t.pricesByModel(r)
	var total amounts
	for _, g := range t.inOrder {
		var row amounts
		for _, m := range g.byModel {
			price := prices[m.model]
			row.add(&m.sum, g.unallocated, price, q.Prices.kWh)
			total.add(&m.sum, g.unallocated, price, q.Prices.kWh)
		}
		if at := slices.Index(r.Columns, "name"); at >= 0 {
			g.values[at] = g.name
		}
		r.Rows = append(r.Rows, &Row{g.unallocated, g.values, row.figures(&q.Prices)})
	}
	r.Total = total.figures(&q.Prices)
	if total.lacksEnergy && (total.joules.OK || q.Prices.kWh.OK) {
		r.Notes = append(r.Notes, "Some GPUs have given no energy. It is missing from the kWh, and has no cost.")
	}
	if total.busy+total.idle+total.unmeasured > 1.01*total.held {
		r.Notes = append(r.Notes,
			"Busy and idle hours add up to more than were held, since some workloads have used more than their share of a GPU.")
	}
	r.sort()
	return r
}

func (r *Report) sort() {
	day := slices.Index(r.Columns, string(ByDay))
	last := func(row *Row) int64 { return device.OneIf[int64](row.Unallocated) }
	slices.SortFunc(r.Rows, func(a, b *Row) int {
		if day >= 0 && a.Values[day] != b.Values[day] {
			return cmp.Compare(a.Values[day], b.Values[day])
		} else if order := cmp.Or(cmp.Compare(last(a), last(b)), cmp.Compare(b.Hours, a.Hours)); order != 0 {
			return order
		}
		return slices.Compare(a.Values, b.Values)
	})
}

// pricesByModel returns the price of a GPU-hour of each model that has one, and notes the others.
func (t *Tally) pricesByModel(r *Report) map[string]device.Opt[float64] {
	prices, models := map[string]device.Opt[float64]{}, slices.Sorted(maps.Keys(t.models))
	if t.query.Prices.given() {
		r.Prices.GPUHour = map[string]float64{}
	}
	if kWh := t.query.Prices.kWh; kWh.OK {
		r.Prices.KWh = &kWh.Value
	}
	for _, model := range models {
		price, err := t.query.Prices.ofGPUHour(model)
		if prices[model] = (device.Opt[float64]{Value: price, OK: err == nil}); err != nil {
			r.Notes = append(r.Notes, fmt.Sprintf(
				"The model %q has %s, so its rows and the total have no cost. Add --gpu-price '%[1]s=2.50'.", model, err))
		} else if len(t.query.Prices.gpuHour) > 0 {
			r.Prices.GPUHour[model] = price
		}
	}
	for _, m := range t.query.Prices.gpuHour {
		if len(models) > 0 && !slices.ContainsFunc(models, m.fits) {
			r.Notes = append(r.Notes, fmt.Sprintf(
				"The price for %q fits none of these models: %s.", strings.Join(m.words, " "), strings.Join(models, ", ")))
		}
	}
	return prices
}

func (t *Tally) missing() Missing {
	m := Missing{GPUs: t.Coverage.GPUs, Ratio: 1, Gaps: []Period{}}
	if all := float64(m.GPUs) * t.query.Period.Seconds(); all > 0 {
		seconds := max(all-t.Coverage.Seconds, 0)
		m.Hours, m.Ratio = rounded(seconds/secondsPerHour), rounded(seconds/all)
	}
	zone := t.query.Period.From.Location()
	for _, gap := range t.Coverage.Gaps {
		m.Gaps = append(m.Gaps, Period{gap.From.In(zone).Round(time.Millisecond), gap.To.In(zone).Round(time.Millisecond)})
	}
	return m
}

// amounts is sums of several models, with their cost.
type amounts struct {
	// seconds has the unallocated time too, and held has not.
	seconds, held, cost              float64
	busy, idle, unmeasured           float64
	joules                           device.Opt[float64]
	progress                         device.Progress
	anyHeld, lacksPrice, lacksEnergy bool
}

func (a *amounts) add(s *sum, unallocated bool, perHour, perKWh device.Opt[float64]) {
	a.seconds += s.Held
	if !unallocated {
		a.anyHeld, a.held = true, a.held+s.Held
		a.busy, a.idle, a.unmeasured = a.busy+s.Busy, a.idle+s.idle, a.unmeasured+max(s.Held-s.Measured, 0)
	}
	device.Add(&a.joules, s.Joules)
	a.progress.Add(&s.Progress)
	a.cost += s.Held/secondsPerHour*perHour.Value + s.Joules.Value/joulesPerKWh*perKWh.Value
	a.lacksPrice, a.lacksEnergy = a.lacksPrice || !perHour.OK, a.lacksEnergy || !s.Joules.OK && s.Held > 0
}

func (a *amounts) figures(prices *Prices) Figures {
	f := Figures{Hours: rounded(a.seconds / secondsPerHour)}
	if a.anyHeld {
		f.Unmeasured = new(rounded(a.unmeasured / secondsPerHour))
	}
	if a.busy+a.idle > 0 {
		f.Busy, f.Idle = new(rounded(a.busy/secondsPerHour)), new(rounded(a.idle/secondsPerHour))
	}
	if a.joules.OK {
		f.KWh = new(rounded(a.joules.Value / joulesPerKWh))
	}
	if !a.lacksPrice && (len(prices.gpuHour) > 0 || prices.kWh.OK && a.joules.OK) {
		f.Cost = new(rounded(a.cost))
	}
	if seconds, ok := a.progress.Stalled.Get(); ok {
		f.Stalled = new(rounded(seconds / secondsPerHour))
	}
	if active := a.progress.Activity.Value; rounded(active.Measured/secondsPerHour) > 0 {
		mean := func(seconds float64) *float64 { return new(rounded(min(seconds/active.Measured, 1))) }
		f.SM, f.Tensor, f.FLOP = mean(active.SM), mean(active.Tensor), mean(active.FLOP)
		f.Profiled = new(rounded(active.Measured / secondsPerHour))
	}
	return f
}

// rounded keeps millionths. Of an hour, that is a few milliseconds.
func rounded(v float64) float64 { return math.Round(v*1e6) / 1e6 }
