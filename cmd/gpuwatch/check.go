package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/fitness"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
)

// checkDeadline fits the 5 s that Node Problem Detector gives a plugin by default.
const checkDeadline = 4 * time.Second

// checkNeeds has a timeout within the deadline, so that a driver which stalls leaves the faults that are known without it.
var checkNeeds = needs{busCount: true, timeout: 3 * time.Second}

func newCheckCommand(o *options, open opener) *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Say in one line whether this node is fit for work",
		Long: "Say in one line whether this node is fit for work.\n\n" +
			"Exits with 0 if it is, 1 if a GPU or a network port has a condition that drains, and 2 if that cannot be told.\n" +
			"It takes a running Collector's verdicts. Without one it reads the GPUs, for at most " + checkDeadline.String() + ".",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("output") {
				return errors.New("check has one form of output, so it takes no --output")
			}
			return runCheck(cmd.Context(), o, open, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
}

func runCheck(ctx context.Context, o *options, open opener, stdout, stderr io.Writer) error {
	limited, cancel := context.WithTimeout(ctx, checkDeadline)
	defer cancel()
	watcher, err := newWatcher(limited, o)
	if err != nil {
		return err
	}
	verdicts := watcher.Read(limited)
	answer := fitness.OfCollector(&verdicts, watcher.Devices)
	if fitness.NeedsLook(&verdicts) {
		if s, err := look(limited, o, open); s.Snapshot != nil {
			answer = fitness.OfSnapshot(&s, watcher.Devices)
		} else if answer.Status != fitness.Unfit {
			answer = fitness.CannotTell(cmp.Or(err.Error(), "the driver has not answered"))
		}
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	if verdicts.Err != nil {
		warn(stderr, oneLine(verdicts.Err))
	}
	if _, err := fmt.Fprintln(stdout, answer.Line); err != nil {
		return &exitError{exitOutput, err.Error()}
	}
	if answer.Status == fitness.Fit {
		return nil
	}
	return &exitError{status: int(answer.Status)}
}

// look returns the last snapshot that has come when the verdicts are settled or ctx ends. It takes at least two, since
// one is not enough for some conditions.
func look(ctx context.Context, o *options, open opener) (last report.Snapshot, _ error) {
	src, err := open(ctx, o, checkNeeds)
	if err != nil {
		return last, err
	}
	// First would wait for a driver that is waking, and at the deadline have nothing to show.
	last, err = src.Next(ctx, time.Now())
	for n := 1; err == nil; n++ {
		if settled := n >= 2 && last.PendingGPUs == 0 && (n >= collectionsForVerdict || !isUndecided(last.Snapshot)); settled {
			break
		}
		next, err := src.Next(ctx, last.Time.Add(betweenCollections))
		if err != nil || ctx.Err() != nil {
			return last, err
		}
		last = next.FilledFrom(last)
	}
	return last, err
}
