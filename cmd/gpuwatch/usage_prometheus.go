package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

// prometheusOptions is the flags of gpuwatch usage that say how to reach a Prometheus.
type prometheusOptions struct {
	url string
}

func (p *prometheusOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.url, "prometheus", "", "read a whole fleet's use from the Prometheus at this URL")
}

// readPrometheus returns a fleet's use. An error that is no exitError ends the program as bad usage.
func readPrometheus(context.Context, *prometheusOptions, *usage.Query, usage.Progress) (*usage.Tally, error) {
	return nil, errors.New("--prometheus cannot be used yet")
}
