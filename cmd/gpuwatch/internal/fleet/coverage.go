package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

// shortestGap is how long a GPU must have no sample for that to count. It is twice the longest scrape interval that
// bills are exact at.
const shortestGap = 2 * time.Minute

// readGaps returns the times without samples of each GPU that has some in the window. It goes by the counters of what
// nobody held, which a GPU has for as long as its ledger is kept.
func readGaps(ctx context.Context, s *Server, w period, rs readings) (map[deviceKey]periods, error) {
	t := ticksOf(w)
	present := func(selector string) string {
		return fmt.Sprintf("group by (%s) (present_over_time(%s[%s]))", deviceLabels, selector, millis(shortestGap))
	}
	unbroken := fmt.Sprintf("count_over_time(%s[%s:%s] @ %.3f) >= %d", present(metricOf[unallocated]),
		millis(time.Duration(t.count)*t.step), millis(t.step), float64(t.last().UnixMilli())/1000, t.count)
	rows, err := s.at(ctx, unbroken, t.last())
	gaps := map[deviceKey]periods{}
	for _, row := range rows {
		gaps[deviceOf(row.Metric)] = nil
	}
	broken := false
	for key := range rs {
		if _, known := gaps[key.deviceKey]; !known && key.kind == nobody {
			broken = true
		}
	}
	if err != nil || !broken {
		return gaps, err
	}

	// An older agent counts only the energy that nobody held.
	series, err := s.over(ctx, fmt.Sprintf("(%s unless %s) or (%s unless %[2]s)", present(metricOf[unallocated]), unbroken,
		present(metricOf[energy]+`{nvidia_gpu_workload_kind="unattributed"}`)), t)
	for _, one := range series {
		gaps[deviceOf(one.Metric)] = gapsBetween(one.Values, t, w)
	}
	return gaps, err
}

// gapsBetween takes the ticks that had a sample in the shortestGap before them.
func gapsBetween(present []model.SamplePair, t ticks, w period) (gaps periods) {
	for i := range t.count {
		at := t.at(i)
		switch {
		case len(present) > 0 && present[0].Timestamp.Time().Before(at.Add(t.step/2)):
			present = present[1:]
		case i < t.count-1:
			gaps = gaps.Extended(period{From: at.Add(-shortestGap), To: at})
		default:
			gaps = gaps.Extended(period{From: at.Add(-shortestGap), To: w.To})
		}
	}
	return gaps
}

// joinGaps sets the gaps of each GPU in the whole period.
func (r *reader) joinGaps() {
	for _, h := range r.holdings {
		r.gaps[r.gpuOf(h.deviceKey)] = nil
	}
	for gpu := range r.gaps {
		var gaps periods
		for _, w := range r.windows {
			inWindow, present := w.gaps[gpu]
			if !present {
				inWindow = periods{w.period}
			}
			for _, gap := range inWindow {
				gaps = append(gaps, gap.Within(r.query.Period))
			}
		}
		r.gaps[gpu] = usage.Union(gaps)
	}
}

func (r *reader) coverage() usage.Coverage {
	c := usage.Coverage{GPUs: len(r.gaps), Gaps: []period{r.query.Period}}
	for _, gaps := range r.gaps {
		read := periods{r.query.Period}.Without(gaps)
		c.Seconds, c.Gaps = c.Seconds+read.Overlap(r.query.Period).Seconds(), periods(c.Gaps).Without(read)
	}
	return c
}
