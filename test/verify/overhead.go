package main

import (
	"context"
	"fmt"
	"math"
)

// lossTarget is the fraction of a job's throughput that the Collector may cost.
const lossTarget = 0.001

// overhead is the throughput lost, as a fraction, with the half-width of its 95% confidence interval.
type overhead struct {
	loss, noise float64
	pairs       int
}

func (o overhead) verdict() verdict {
	switch {
	case o.loss-o.noise > lossTarget:
		return differs
	case o.noise < lossTarget && o.loss+o.noise < lossTarget && o.loss+o.noise > -lossTarget:
		return agrees
	}
	// That includes a clear gain: the Collector cannot cause one, so something else moved the figures.
	return inconclusive
}

// estimate takes the loss in each of two or more pairs of rounds.
func estimate(losses []float64) overhead {
	n := float64(len(losses))
	loss := mean(losses)
	var squares float64
	for _, l := range losses {
		squares += (l - loss) * (l - loss)
	}
	// Student's t at 97.5%, by degrees of freedom. Past the table its last value errs on the wide side.
	t := []float64{12.71, 4.31, 3.19, 2.78, 2.58, 2.45, 2.37, 2.31, 2.27, 2.23, 2.21, 2.18, 2.17, 2.15, 2.14}
	return overhead{loss: loss, noise: t[min(len(losses)-1, len(t))-1] * math.Sqrt(squares/(n-1)/n), pairs: len(losses)}
}

func (c *check) measureOverhead(ctx context.Context) (*overhead, error) {
	_, _ = fmt.Fprintln(c.progress, "Throughput: warming the GPU")
	if _, err := c.throughput(ctx, false); err != nil {
		return nil, err
	}
	var losses []float64
	for pair := range c.pairs {
		_, _ = fmt.Fprintf(c.progress, "Throughput: pair %d of %d\n", pair+1, c.pairs)
		rates := map[bool]float64{}
		// Swapping the order in every other pair cancels a steady drift.
		for _, watched := range []bool{pair%2 == 1, pair%2 == 0} {
			var err error
			if rates[watched], err = c.throughput(ctx, watched); err != nil {
				return nil, err
			}
		}
		losses = append(losses, 1-rates[true]/rates[false])
	}
	return new(estimate(losses)), nil
}

// throughput runs one round, beside a Collector with its default intervals and metrics if watched.
func (c *check) throughput(ctx context.Context, watched bool) (float64, error) {
	if err := c.smi.requireNoProcess(ctx, c.gpu); err != nil {
		return 0, err
	}
	var col *collector
	if watched {
		var err error
		if col, err = c.startCollector(ctx, c.nvml, 0); err != nil {
			return 0, err
		}
		defer col.stop()
	}
	wait, err := c.loader.start(ctx, c.gpu, []job{{Activity: multiply, MiB: 3 * matrixBytes / mib}}, c.timing.settle, c.timing.round)
	if err != nil {
		return 0, err
	}
	outcomes, err := wait()
	if err != nil {
		return 0, err
	}
	if watched {
		select {
		case <-col.ended:
			return 0, fmt.Errorf("the Collector ended during a round: %s", &col.log)
		default:
		}
	}
	return outcomes[0].Rate, nil
}
