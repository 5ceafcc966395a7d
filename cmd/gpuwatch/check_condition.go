package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/fitness"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/nodecondition"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// conditionInterval is the time between two reads of the Collector's verdicts.
const conditionInterval = 5 * time.Second

func newConditionCommand(o *options) *cobra.Command {
	var credentials string
	cmd := &cobra.Command{
		Use:   "node-condition NODE",
		Short: "Keep a Kubernetes node's condition " + nodecondition.Type + " up to date",
		Long: "Keep a Kubernetes node's condition " + nodecondition.Type + " at what 'gpuwatch check' would say.\n\n" +
			"It runs in a pod until it is stopped. It reads the Collector's verdicts, and never the driver.",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			watcher, err := newWatcher(cmd.Context(), o)
			if err != nil {
				return err
			}
			node, err := nodecondition.InCluster(args[0], credentials)
			if err != nil {
				return err
			}
			followVerdicts(cmd.Context(), watcher, node, cmd.ErrOrStderr())
			return nil
		},
	}
	cmd.Flags().StringVar(&credentials, "credentials", nodecondition.PodCredentials, "the directory with the files token and ca.crt")
	return cmd
}

// followVerdicts runs until ctx ends. It logs each change of the answer, and each request that fails.
func followVerdicts(ctx context.Context, watcher *collector.Watcher, node *nodecondition.Node, log io.Writer) {
	var last fitness.Answer
	for ; ; blocking.Sleep(ctx, conditionInterval) {
		verdicts := watcher.Read(ctx)
		if ctx.Err() != nil {
			return
		}
		answer := fitness.OfCollector(&verdicts, watcher.Devices)
		if answer != last {
			if warn(log, answer.Line); verdicts.Err != nil {
				warn(log, oneLine(verdicts.Err))
			}
		}
		last = answer
		if err := node.Report(ctx, answer, time.Now()); err != nil && ctx.Err() == nil {
			warn(log, fmt.Sprint("the node's condition cannot be set: ", err))
		}
	}
}
