package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/view"
)

func runLive(ctx context.Context, o *options) error {
	s, before, err := watch(ctx, o)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	filter := strings.TrimSpace(o.workload)
	program := tea.NewProgram(view.NewLive(report.Begin(before).Report(filter)), tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(15))
	go func() {
		for {
			now, err := s.at(ctx, before.Time.Add(time.Second))
			if err != nil {
				return
			}
			second := report.Begin(before)
			second.Add(now)
			program.Send(second.Report(filter))
			before = now
		}
	}()
	if _, err := program.Run(); err != nil && ctx.Err() == nil {
		return &exitError{exitOutput, err.Error()}
	}
	return nil
}

func runOnce(ctx context.Context, o *options) error {
	s, m, err := watch(ctx, o)
	if err != nil {
		return err
	}
	period, end := report.Begin(m), m.Time.Add(time.Duration(o.period))
	// A second collection comes even if a hang has used the period up.
	for first := true; first || m.Time.Before(end); first = false {
		next := m.Time.Add(time.Second)
		if end.Sub(next) < time.Second/2 {
			next = end
		}
		if m, err = s.at(ctx, next); err != nil {
			return err
		}
		period.Add(m)
	}
	filter := strings.TrimSpace(o.workload)
	r := period.Report(filter)
	if filter != "" && len(r.Workloads) == 0 {
		fmt.Fprintf(os.Stderr, "gpuwatch: no workload on these GPUs matches %q\n", filter)
	}
	return cmp.Or(write(o.format, r, view.Table), usable(m))
}

func runDoctor(ctx context.Context, o *options) error {
	// betweenSnapshots is enough for GPM, which needs more than 100 ms.
	const betweenSnapshots = 200 * time.Millisecond
	s, err := startSource(o, doctor.Readings, false)
	if err != nil {
		return err
	}
	first, err := s.first(ctx)
	if err != nil {
		return err
	}
	second, err := s.at(ctx, time.Now().Add(betweenSnapshots))
	if err != nil {
		return err
	}
	d := doctor.Diagnose(doctor.Machine{Root: s.cfg.RootPath, KubeletSocket: o.kubeletSocket, Library: s.library.Path()}, first.Snapshot, second.Snapshot)
	d.Version = version
	if err := write(o.format, &d, (*doctor.Diagnosis).Text); err != nil || d.Outcome == doctor.Healthy {
		return err
	}
	return &exitError{status: map[doctor.Outcome]int{doctor.SickGPU: exitSickGPU, doctor.NoDriver: exitNoDriver}[d.Outcome]}
}

// write leaves the colours out where the output is no terminal, or NO_COLOR is set.
func write[R any](f format, r R, text func(R) string) (err error) {
	switch f {
	case formatJSON:
		err = report.WriteJSON(os.Stdout, r)
	case formatYAML:
		err = report.WriteYAML(os.Stdout, r)
	case formatTable:
		_, err = lipgloss.Fprint(os.Stdout, text(r))
	}
	if err != nil {
		return &exitError{exitOutput, err.Error()}
	}
	return nil
}
