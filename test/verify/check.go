package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

type timing struct {
	interval time.Duration // between collections while figures are compared
	settle   time.Duration // from the start of a load until it is measured
	window   time.Duration // over which a load's figures are averaged
	round    time.Duration // of the throughput job; a multiple of the default collection interval
}

// library is an NVML, with what a program needs in its environment to use it. An empty path is the loader's.
type library struct {
	path string
	env  []string
}

// check is one run against one GPU.
type check struct {
	self      string // this program
	bin       string
	selector  string
	nvml      library
	recorder  string // the library that records NVML's answers
	recording string // where they go, with no extension; "" for nowhere
	rootPath  string
	pairs     int
	smi       smi
	loader    loader
	timing    timing
	progress  io.Writer

	gpu device
}

// run prints what it found, even if it could not finish, and returns the exit status.
func (c *check) run(ctx context.Context, out io.Writer) (int, error) {
	var err error
	if c.gpu, err = c.smi.claim(ctx, c.selector); err != nil {
		return exitCannotRun, err
	}
	r := report{gpu: c.gpu}
	if r.calls, err = c.timeCalls(ctx); err != nil {
		return exitCannotRun, err
	}
	err = c.record(&r, func(nvml library) (err error) {
		if r.rows, err = c.compareLoads(ctx, nvml); err == nil {
			r.batch, err = c.probeBatch(ctx, nvml)
		}
		return err
	})
	if err == nil && c.pairs > 0 {
		r.overhead, err = c.measureOverhead(ctx)
	}
	r.unfinished = err != nil
	if err = errors.Join(err, r.print(out)); err != nil {
		return exitCannotRun, err
	}
	return r.status(), nil
}

func (c *check) compareLoads(ctx context.Context, nvml library) ([]row, error) {
	col, err := c.startCollector(ctx, nvml, c.timing.interval)
	if err != nil {
		return nil, err
	}
	defer col.stop()
	var rows []row
	seen := map[string]observation{}
	for _, l := range loads {
		_, _ = fmt.Fprintln(c.progress, "Load:", l.name)
		o, err := c.observe(ctx, col, l)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", l.name, err)
		}
		seen[l.name] = o
		rows = append(rows, againstSMI(l, o)...)
		rows = append(rows, againstTruth(l, o, seen[l.baseline])...)
	}
	return rows, nil
}

// observation is what the Collector, nvidia-smi and the jobs themselves said during one load.
type observation struct {
	ours, smi view
	outcomes  []outcome
}

func (c *check) observe(ctx context.Context, col *collector, l load) (observation, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := c.smi.requireNoProcess(ctx, c.gpu); err != nil {
		return observation{}, err
	}
	// The jobs outlast the window, so that its last readings do not see them end.
	wait, err := c.loader.start(ctx, c.gpu, l.jobs, c.timing.settle, c.timing.window+2*c.timing.interval)
	if err != nil {
		return observation{}, err
	}
	o, err := c.watch(ctx, col)
	if err != nil {
		cancel()
		_, _ = wait()
		return o, err
	}
	o.outcomes, err = wait()
	return o, err
}

func (c *check) watch(ctx context.Context, col *collector) (observation, error) {
	var o observation
	if err := sleep(ctx, c.timing.settle); err != nil {
		return o, err
	}
	from := time.Now()
	to := from.Add(c.timing.window)
	for time.Now().Before(to) {
		if err := c.smi.sample(ctx, c.gpu, &o.smi); err != nil {
			return o, err
		}
		if err := sleep(ctx, c.timing.interval/2); err != nil {
			return o, err
		}
	}
	var err error
	o.ours, err = col.between(ctx, c.gpu, from, to)
	return o, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
