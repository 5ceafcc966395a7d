package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/view"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

func newHistoryCommand(o *options) *cobra.Command {
	var (
		from   since
		kinds  []string
		output = formatFlag{formatTable, []format{formatTable, formatJSON, formatYAML, formatCSV}}
	)
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Show past events, ended workloads, hourly totals and the samples before a fault",
		Long: "Show what the Collector has recorded in the last 30 days: events, ended workloads, hourly totals, and a\n" +
			"GPU's samples of the five minutes before its verdict got worse.\n\n" +
			"It needs no driver and no running Collector. Only root and the Collector's user may read the history.",
		Example: `  sudo gpuwatch history --since 2d
  sudo gpuwatch history --devices 3 --kind events,samples
  sudo gpuwatch history --since 2026-03-01 --kind totals -o csv > march.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			query, err := past.NewQuery(from.time, kinds, o.include, o.exclude, o.filter())
			if err != nil {
				return fmt.Errorf("--kind: %w", err)
			}
			return runHistory(cmd.Context(), o.stateDirectory, query, output.value, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().Var(&from, "since", "a span such as 12h or 7d, or a date such as 2026-03-02; the default is all that is kept")
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "events, workloads, totals or samples; a table then has every row of them")
	cmd.Flags().StringVar(&o.workload, "workload", "", "show one container, pod, job, service or user")
	cmd.Flags().VarP(&output, "output", "o", output.choices())
	return cmd
}

// historyTimeout is far more than a full history takes to read from a disk that works.
const historyTimeout = 30 * time.Second

func runHistory(ctx context.Context, directory string, query *past.Query, f format, stdout, stderr io.Writer) error {
	h, failure := withReceivers(ctx, directory, historyTimeout, func(receivers []*state.Receiver, unopened error) (*past.History, error) {
		h, err := past.Read(receivers, query)
		return h, stateError("read the history", directory, errors.Join(unopened, err))
	})
	if h == nil || len(h.Receivers) == 0 && failure != nil {
		return failure
	}
	if len(h.Receivers) == 0 {
		warn(stderr, "no Collector has kept state in "+directory+". If its state is elsewhere, give --state-directory")
	}
	for _, skipped := range h.Skipped {
		warn(stderr, skipped.Error())
	}
	if f == formatCSV {
		if err := h.WriteCSV(stdout); err != nil {
			return &exitError{exitOutput, err.Error()}
		}
	} else if err := write(stdout, f, h, view.History); err != nil {
		return err
	}
	return failure
}
