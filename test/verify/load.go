package main

import (
	"context"
	"time"
)

const mib = 1 << 20

type activity string

const (
	hold     activity = "hold"
	spin     activity = "spin"
	upload   activity = "upload"
	multiply activity = "multiply"
)

// job is the work of one process.
type job struct {
	Activity activity
	MiB      int     // of GPU memory to allocate
	Duty     float64 // the fraction of time to spin
}

// outcome is a job's own account of its measured time.
type outcome struct {
	Busy float64 // the fraction spent waiting for the GPU
	Rate float64 // bytes copied, or floating-point operations, per second
}

// loader puts jobs on a GPU.
type loader interface {
	// start returns once every job is at work. They warm up, measure themselves, and end unasked.
	// wait returns when they have, and must be called.
	start(ctx context.Context, gpu device, jobs []job, warmUp, measure time.Duration) (wait func() ([]outcome, error), err error)
}

// load is a set of jobs that run together, listed by rising memory.
type load struct {
	name string
	jobs []job
	// baseline names an earlier load that differs only in its allocation. A CUDA context's own memory is
	// not known, so only the difference is.
	baseline string
}

var loads = []load{
	{name: "idle"},
	{name: "small allocation", jobs: []job{{Activity: hold, MiB: 64}}},
	{name: "1 GiB more", jobs: []job{{Activity: hold, MiB: 64 + 1024}}, baseline: "small allocation"},
	{name: "25% duty cycle", jobs: []job{{Activity: spin, MiB: 64, Duty: 0.25}}},
	{name: "two processes", jobs: []job{{Activity: spin, MiB: 256, Duty: 1}, {Activity: spin, MiB: 512, Duty: 1}}},
	{name: "copies to the GPU", jobs: []job{{Activity: upload, MiB: 256}}},
}

func loadNamed(name string) load {
	for _, l := range loads {
		if l.name == name {
			return l
		}
	}
	return load{}
}
