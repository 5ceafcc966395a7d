package main

import (
	"fmt"
	"math"
)

type verdict string

const (
	agrees       verdict = "ok"
	differs      verdict = "DIFFERS"
	skipped      verdict = "skipped"
	inconclusive verdict = "inconclusive"

	bySMI   = "nvidia-smi"
	byTruth = "truth"
)

// row is one comparison. A value that was not given is NaN.
type row struct {
	load      string
	figure    figure
	detail    string
	against   string
	got, want float64
}

func (r row) name() string { return r.figure.String() + r.detail }

func (r row) verdict() verdict {
	switch {
	case math.IsNaN(r.want):
		return skipped
	case math.Abs(r.got-r.want) <= r.figure.tolerance.around(r.want):
		return agrees
	}
	return differs
}

func againstSMI(l load, o observation) []row {
	var rows []row
	for _, f := range smiFigures {
		rows = append(rows, row{l.name, f, "", bySMI, o.ours.mean(f, 0), o.smi.mean(f, 0)})
	}
	for i := range l.jobs {
		rows = append(rows, row{l.name, processMemory, ofJob(i), bySMI, o.ours.ofJob(processMemory, i), o.smi.ofJob(processMemory, i)})
	}
	return rows
}

func againstTruth(l load, o, baseline observation) []row {
	var rows []row
	expect := func(f figure, detail string, got, want float64) {
		rows = append(rows, row{l.name, f, detail, byTruth, got, want})
	}
	expect(processCount, "", o.ours.mean(processCount, 0), float64(len(l.jobs)))

	var demand float64
	var copying bool
	for i, j := range l.jobs {
		switch j.Activity {
		case spin:
			demand += o.outcomes[i].Busy
		case upload:
			copying = true
			expect(pcieReceived, "", o.ours.mean(pcieReceived, 0), o.outcomes[i].Rate/mib)
		}
	}
	// NVML defines utilization by kernels, and does not say whether copies count.
	if !copying {
		expect(utilization, "", o.ours.mean(utilization, 0), 100*min(demand, 1))
	}
	for i, j := range l.jobs {
		if j.Activity == spin {
			// Jobs that ask for more than the GPU has take equal turns.
			expect(processUtilization, ofJob(i), o.ours.ofJob(processUtilization, i), 100*o.outcomes[i].Busy/max(demand, 1))
		}
		if i > 0 {
			more := o.ours.ofJob(processMemory, i) - o.ours.ofJob(processMemory, 0)
			expect(processMemory, ofJob(i)+" less job 1", more, float64(j.MiB-l.jobs[0].MiB))
		}
	}
	if l.baseline != "" {
		more := float64(l.jobs[0].MiB - loadNamed(l.baseline).jobs[0].MiB)
		expect(processMemory, " growth", o.ours.ofJob(processMemory, 0)-baseline.ours.ofJob(processMemory, 0), more)
		// A GPU that shares the host's memory has no figure of its own.
		if !math.IsNaN(o.smi.mean(memoryUsed, 0)) {
			expect(memoryUsed, " growth", o.ours.mean(memoryUsed, 0)-baseline.ours.mean(memoryUsed, 0), more)
		}
	}
	return rows
}

func ofJob(i int) string { return fmt.Sprintf(" of job %d", i+1) }
