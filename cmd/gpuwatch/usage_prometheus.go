package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/fleet"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

// prometheusOptions is the flags of gpuwatch usage that say how to reach a Prometheus.
type prometheusOptions struct {
	url, httpConfig string
}

func (p *prometheusOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.url, "prometheus", "", "read a whole fleet's use from the Prometheus at this `URL`")
	cmd.Flags().StringVar(&p.httpConfig, "prometheus-http-config", "",
		"a `file` with its token, password or certificates, as for promtool's --http.config.file")
}

// readPrometheus returns a fleet's use. An error that is no exitError ends the program as bad usage.
func readPrometheus(ctx context.Context, p *prometheusOptions, q *usage.Query, progress usage.Progress) (*usage.Tally, error) {
	server, err := fleet.NewServer(p.url, p.httpConfig)
	if err != nil {
		return nil, err
	}
	tally, err := fleet.Read(ctx, server, q, progress)
	switch {
	case ctx.Err() != nil:
		return nil, errInterrupted
	case err != nil:
		return nil, &exitError{exitNoDriver, err.Error()}
	}
	return tally, nil
}
