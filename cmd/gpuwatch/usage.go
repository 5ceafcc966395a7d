package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

func newUsageCommand(*options) *cobra.Command {
	var (
		from, until since
		by          []string
		prometheus  prometheusOptions
		output      = formatFlag{formatTable, []format{formatTable, formatJSON, formatCSV}}
	)
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Add up GPU-hours, energy and cost for a period",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			q := &usage.Query{Period: usage.Period{From: from.time, To: until.time}}
			if until.time.IsZero() {
				q.Period.To = time.Now()
			}
			if q.By, err = usage.ParseGroupings(by); err != nil {
				return err
			}
			_, err = readPrometheus(cmd.Context(), &prometheus, q, func(int, int) {})
			return err
		},
	}
	cmd.Flags().Var(&from, "since", "when the period begins")
	cmd.Flags().Var(&until, "until", "when the period ends")
	cmd.Flags().StringSliceVar(&by, "by", nil, "workload, user, account, namespace, model, day or label:NAME")
	cmd.Flags().VarP(&output, "output", "o", output.choices())
	prometheus.addFlags(cmd)
	return cmd
}
