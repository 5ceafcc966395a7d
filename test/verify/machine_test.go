package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	contextMiB = 520
	copyMiBps  = 20000
)

// standIn answers a query of nvidia-smi from a file for each field.
const standIn = `#!/bin/sh
cd "$(dirname "$0")" || exit
case $2 in
--query-compute-apps=pid,used_memory) cat processes ;;
--query-gpu=*) IFS=,; cat ${2#*=} | paste -sd, | sed 's/,/, /g' ;;
*) exit 2 ;;
esac
`

// machine is a loader that plays its jobs on the simulated driver and on the stand-in for nvidia-smi.
type machine struct {
	t       *testing.T
	driver  *sim.Driver
	dir     string
	nextPID int

	overlay string            // changes what the driver says, and not nvidia-smi
	fields  map[string]string // changes what nvidia-smi says, and not the driver
	distort func(job) job     // changes what both say, and not the jobs' own account
	loss    float64           // of throughput while the driver is in use
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{t: t, driver: sim.New(t, "h100", ""), dir: t.TempDir(), nextPID: 50000, distort: func(j job) job { return j }}
	require.NoError(t, os.WriteFile(filepath.Join(m.dir, "nvidia-smi"), []byte(standIn), 0o700))
	return m
}

func (m *machine) check() *check {
	return &check{
		bin: sim.Testdata("..", "bin"), selector: "0", nvml: library{sim.Library(m.t), m.driver.Env()}, rootPath: sim.HostRoot(),
		self: os.Args[0], recorder: sim.Recorder(m.t), recording: filepath.Join(m.dir, "recording"),
		smi: smi(filepath.Join(m.dir, "nvidia-smi")), loader: m, progress: io.Discard,
		timing: timing{interval: 250 * time.Millisecond, settle: 700 * time.Millisecond, window: 600 * time.Millisecond},
	}
}

func (m *machine) start(_ context.Context, _ device, jobs []job, _, _ time.Duration) (func() ([]outcome, error), error) {
	m.play(jobs)
	return func() ([]outcome, error) {
		m.play(nil)
		var outcomes []outcome
		for _, j := range jobs {
			o := outcome{Busy: j.Duty, Rate: copyMiBps * mib}
			if j.Activity == multiply && m.driver.Stats().Inits > 0 {
				o.Rate *= 1 - m.loss
			}
			outcomes = append(outcomes, o)
		}
		return outcomes, nil
	}, nil
}

func (m *machine) play(jobs []job) {
	var overlay, processes strings.Builder
	var demand float64
	var used, received int
	for _, j := range jobs {
		demand += m.distort(j).Duty
	}
	overlay.WriteString("[process 4101-4103 on 0]\nremove = true\n")
	for _, j := range jobs {
		j = m.distort(j)
		m.nextPID++
		fmt.Fprintf(&overlay, "[process %d on 0]\nmemory = %d MiB\nutilization.sm = %.0f\n", m.nextPID, contextMiB+j.MiB, 100*j.Duty/max(demand, 1))
		fmt.Fprintf(&processes, "%d, %d\n", m.nextPID, contextMiB+j.MiB)
		used += contextMiB + j.MiB
		if j.Activity == upload {
			received = copyMiBps
		}
	}
	busy := int(100 * min(demand, 1))
	fmt.Fprintf(&overlay, "[gpu 0]\nutilization.gpu = %d\nmemory.used = %d MiB\ngpm.21 = %d\n", busy, used, received)
	m.driver.Overlay(overlay.String() + m.overlay)

	fields := map[string]string{
		"uuid": "GPU-51a00100-0000-4000-8000-000000000000", "name": "Simulated H100 80GB HBM3", "driver_version": "590.48.01",
		"mig.mode.current": "Disabled", "compute_mode": "Default", "utilization.gpu": strconv.Itoa(busy), "utilization.memory": "11",
		"memory.used": strconv.Itoa(used), "memory.free": strconv.Itoa(81080 - used), "memory.total": "81559",
		"power.draw": "629.45", "enforced.power.limit": "700.00", "temperature.gpu": "59", "clocks.sm": "1980", "clocks.mem": "2619",
		"processes": processes.String(),
	}
	maps.Copy(fields, m.fields)
	for name, value := range fields {
		require.NoError(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte(value+"\n"), 0o600))
	}
}
