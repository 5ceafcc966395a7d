package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

const (
	// longestWindow is the most time that one query reads. One that is over the server's limits is halved, down to
	// shortestWindow.
	longestWindow, shortestWindow = 6 * time.Hour, 5 * time.Minute
	// parallelQueries leaves most of Prometheus's default of 20 to its rules and dashboards.
	parallelQueries = 4
)

type (
	period  = usage.Period
	periods = usage.Periods
)

// cut divides a period into windows, in Prometheus's whole milliseconds.
func cut(p period) (windows []period) {
	for from, end := p.From.Truncate(time.Millisecond), p.To.Truncate(time.Millisecond); from.Before(end); {
		to := earlier(from.Add(longestWindow), end)
		windows, from = append(windows, period{From: from, To: to}), to
	}
	return windows
}

// readEach reads windows side by side, and returns the results in order. It calls done once for each window.
func readEach[T any](
	ctx context.Context, windows []period, done func(), read func(context.Context, period) (T, error),
) ([]T, error) {
	results := make([][]T, len(windows))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelQueries)
	for i, w := range windows {
		group.Go(func() (err error) {
			if results[i], err = readHalving(ctx, w, read); err == nil {
				done()
			}
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(results...), err
}

func readHalving[T any](ctx context.Context, w period, read func(context.Context, period) (T, error)) ([]T, error) {
	whole, err := read(ctx, w)
	if !errors.Is(err, errTooLarge) || w.To.Sub(w.From) < 2*shortestWindow {
		return []T{whole}, err
	}
	half := middle(w.From, w.To).Truncate(time.Millisecond)
	first, err := readHalving(ctx, period{From: w.From, To: half}, read)
	if err != nil {
		return nil, err
	}
	second, err := readHalving(ctx, period{From: half, To: w.To}, read)
	return append(first, second...), err
}

// ticks are evenly spaced times in a window. They are multiples of their step, as those of a subquery are.
type ticks struct {
	first time.Time
	step  time.Duration
	count int
}

// ticksOf returns a tick for each minute of the longest window, and closer ones for a shorter, down to 10 s. The step
// is whole seconds, since the API takes it as a float.
func ticksOf(w period) ticks {
	step := max((w.To.Unix()-w.From.Unix())/360, 10)
	last := w.To.Unix() / step
	first := min(w.From.Unix()/step+1, last)
	return ticks{time.Unix(first*step, 0), time.Duration(step) * time.Second, int(last - first + 1)}
}

func (t ticks) at(i int) time.Time { return t.first.Add(time.Duration(i) * t.step) }
func (t ticks) last() time.Time    { return t.at(t.count - 1) }

// millis writes a duration for PromQL.
func millis(d time.Duration) string { return fmt.Sprintf("%dms", d.Milliseconds()) }

// rangeOf writes the range of a selector that reads a window, when it is evaluated at the window's end.
func rangeOf(w period) string { return "[" + millis(w.To.Sub(w.From)) + "]" }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func middle(a, b time.Time) time.Time { return a.Add(b.Sub(a) / 2) }

// startOf returns the start of the period that t is in or ends, or else t.
func startOf(ps periods, t time.Time) time.Time {
	for _, p := range ps {
		if p.From.Before(t) && !p.To.Before(t) {
			return p.From
		}
	}
	return t
}
