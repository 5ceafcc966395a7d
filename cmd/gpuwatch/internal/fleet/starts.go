package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// A series' last value before the period is looked for in the recent time first, and then as far back as the queries of
// docs/workloads.md look.
const recent, lookBack = 10 * time.Minute, 7 * 24 * time.Hour

// findStarts sets what one counter of each holding had when the period began.
func (r *reader) findStarts(ctx context.Context, c counter) error {
	from, wanted := r.query.Period.From.Truncate(time.Millisecond), map[holdingKey]*holding{}
	for key, h := range r.holdings {
		if !h.since.Before(from) {
			continue
		}
		if _, counted := h.firstWith(c); counted {
			wanted[key] = h
		}
	}
	for w := (period{From: from.Add(-recent), To: from}); len(wanted) > 0 && from.Sub(w.To) < lookBack; {
		found, err := readHalving(ctx, w, func(ctx context.Context, w period) (readings, error) {
			rs := readings{}
			return rs, rs.read(ctx, r.server, c, onHostsOf(wanted), w)
		})
		if err != nil {
			return err
		}
		for key, h := range wanted {
			seen := false
			for _, rs := range found {
				if before := rs[key]; before != nil {
					h.total[c], seen = max(h.total[c], before.last[c].Value), true
				}
			}
			if seen && c != busy && w.To.Before(from) {
				r.beginsInOutage = true
			}
			if seen && c == held {
				h.lastBefore = w.To
			}
			// Progress comes with each point of the time held once it has begun, so it need not be looked for before that.
			beganLater := c.ofProgress() && (h.unknownStart[held] || !h.lastBefore.Before(w.To))
			if seen || h.since.After(from.Add(-recent)) {
				delete(wanted, key)
			} else if h.since.After(w.From) || beganLater {
				delete(wanted, key)
				h.unknownStart[c] = true
			}
		}
		w = period{From: w.From.Add(-longestWindow), To: w.From}
	}
	for _, h := range wanted {
		h.unknownStart[c] = true
	}
	return r.startAtFirstSamples(ctx, c)
}

// startAtFirstSamples is for counters that are older than the period and than their first sample. Nothing says how
// much of what they had then is the period's, and it may be months' worth.
func (r *reader) startAtFirstSamples(ctx context.Context, c counter) error {
	windows := map[*window]bool{}
	for _, h := range r.holdings {
		if w, _ := h.firstWith(c); h.unknownStart[c] {
			windows[w] = true
		}
	}
	for w := range windows {
		rows, err := r.server.at(ctx, fmt.Sprintf("min by (%s) (min_over_time(%s%s))", holdingLabels, c.selector(""), rangeOf(w.period)), w.To)
		if err != nil {
			return err
		}
		// A holding may have several series, and the lowest is its first.
		slices.SortFunc(rows, func(a, b *model.Sample) int { return cmp.Compare(b.Value, a.Value) })
		for _, row := range rows {
			if h := r.holdings[holdingOf(row.Metric)]; h != nil && h.unknownStart[c] && isTotal(row.Value) {
				if first, _ := h.firstWith(c); first == w {
					h.total[c] = float64(row.Value)
					r.beginsUnknown = r.beginsUnknown || row.Value > 0 && !c.ofProgress()
				}
			}
		}
	}
	return nil
}

// onHostsOf returns a matcher that spares the server the other hosts' series, unless it would be too long.
func onHostsOf(holdings map[holdingKey]*holding) string {
	const mostHosts = 100
	hosts := map[string]bool{}
	for key := range holdings {
		if hosts[regexp.QuoteMeta(string(key.host))] = true; len(hosts) > mostHosts {
			return ""
		}
	}
	return fmt.Sprintf("host_name=~%q", strings.Join(slices.Sorted(maps.Keys(hosts)), "|"))
}
