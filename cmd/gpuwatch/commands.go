package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/view"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// snapshotInterval is the time between the snapshots of a report or of the live view.
const snapshotInterval = time.Second

// runLive shows the live view until the user quits, ctx ends or the source fails.
func runLive(ctx context.Context, src source, filter string, terminal ...tea.ProgramOption) error {
	first, err := firstUsable(ctx, src)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	program := tea.NewProgram(view.NewLive(report.Begin(first).Report(filter)),
		append(terminal, tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(15))...)
	var (
		following sync.WaitGroup
		sourceErr error
	)
	following.Go(func() {
		if err := follow(ctx, src, first, filter, program.Send); ctx.Err() == nil {
			sourceErr = err
			program.Quit()
		}
	})
	_, err = program.Run()
	interrupted := ctx.Err() != nil
	cancel()
	following.Wait()
	if err != nil && !interrupted {
		return &exitError{exitOutput, err.Error()}
	}
	return sourceErr
}

// follow sends a report of each interval, until the source returns an error.
func follow(ctx context.Context, src source, last report.Snapshot, filter string, send func(tea.Msg)) (err error) {
	for {
		period := report.Begin(last)
		if last, err = nextComplete(ctx, src, last, last.Time.Add(snapshotInterval)); err != nil {
			return err
		}
		period.Add(last)
		send(period.Report(filter))
	}
}

// runOnce prints one report of the period.
func runOnce(ctx context.Context, src source, o *options, stdout, stderr io.Writer) error {
	last, err := firstUsable(ctx, src)
	if err != nil {
		return err
	}
	period, end := report.Begin(last), last.Time.Add(time.Duration(o.period))
	for last.Time.Before(end) {
		next := last.Time.Add(snapshotInterval)
		if end.Sub(next) < snapshotInterval/2 { // the last interval is stretched, so that none is very short
			next = end
		}
		if last, err = nextComplete(ctx, src, last, next); err != nil {
			return err
		}
		period.Add(last)
	}
	r := period.Report(o.filter())
	if o.filter() != "" && len(r.Workloads) == 0 {
		warn(stderr, fmt.Sprintf("no workload on these GPUs matches %q", o.filter()))
	}
	if err := last.Collector.Err; err != nil {
		warn(stderr, "the Collector's verdict cannot be read: "+oneLine(err))
	}
	return cmp.Or(write(stdout, o.output.value, r, view.Table), requireDriver(last, src.Vendor()))
}

// examination is what doctor and bundle learn of the machine.
type examination struct {
	first, second report.Snapshot
	host          doctor.Host
	notes         []doctor.Note
}

// examine goes on from the source's first snapshot.
func examine(ctx context.Context, src source, first report.Snapshot) (e examination, err error) {
	if e.first, err = decided(ctx, src, first); err != nil {
		return e, err
	}
	if e.second, err = nextComplete(ctx, src, e.first, time.Now().Add(betweenCollections)); err != nil {
		return e, err
	}
	if e.host, err = src.Inspect(ctx); err != nil {
		return e, err
	}
	if e.notes = doctor.Notes(ctx, e.host, e.second.Snapshot); ctx.Err() != nil {
		return e, errInterrupted
	}
	return e, nil
}

// runDoctor prints a diagnosis, and returns its outcome as the exit status.
func runDoctor(ctx context.Context, src source, f format, stdout io.Writer) error {
	first, err := src.First(ctx)
	if err != nil {
		return err
	}
	e, err := examine(ctx, src, first)
	if err != nil {
		return err
	}
	d := doctor.Diagnose(e.host, src.Vendor(), e.first, e.second)
	d.Version, d.Notes = version, e.notes
	if err := write(stdout, f, &d, (*doctor.Diagnosis).Text); err != nil || d.Outcome == doctor.Healthy {
		return err
	}
	if d.Outcome == doctor.NoDriver {
		return &exitError{status: exitNoDriver}
	}
	return &exitError{status: exitSickGPU}
}

// firstUsable returns the first snapshot, or an error if there is nothing in it to show.
func firstUsable(ctx context.Context, src source) (report.Snapshot, error) {
	first, err := firstComplete(ctx, src)
	if err != nil {
		return first, err
	}
	return first, requireDriver(first, src.Vendor())
}

// requireDriver returns an error if the driver is not ok and the snapshot has no device.
func requireDriver(s report.Snapshot, vendor device.Vendor) error {
	if s.Driver.State == device.DriverOK || len(s.Devices) > 0 {
		return nil
	}
	message := fmt.Sprintf("no usable %s driver (%s). Run 'gpuwatch doctor' for the fix.", vendor.Name(), s.Driver.Error())
	return &exitError{exitNoDriver, message}
}

// write prints r in the format, using text for a table. A table has no colours if w is not a terminal or NO_COLOR is set.
func write[R any](w io.Writer, f format, r R, text func(R) string) (err error) {
	switch f {
	case formatJSON:
		err = report.WriteJSON(w, r)
	case formatYAML:
		err = report.WriteYAML(w, r)
	case formatTable:
		_, err = lipgloss.Fprint(w, text(r))
	}
	if err != nil {
		return &exitError{exitOutput, err.Error()}
	}
	return nil
}
