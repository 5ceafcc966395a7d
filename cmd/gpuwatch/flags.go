package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
)

// options is the command line.
type options struct {
	libraryPath, rootPath, releaseFile, kubeletSocket string
	include, exclude                                  []string
	workload                                          string
	once                                              bool
	period                                            period
	format                                            format
}

// filter returns the name of the workload to show, or "" for all.
func (o *options) filter() string { return strings.TrimSpace(o.workload) }

// newCommand returns gpuwatch with its subcommands. Each of them reads the source that open returns.
func newCommand(open func(context.Context, *options, needs) (source, error)) *cobra.Command {
	o, defaults := &options{period: period(time.Second), format: formatTable}, monitor.DefaultConfig()
	root := &cobra.Command{
		Use:   "gpuwatch",
		Short: "Show NVIDIA GPUs, their health and who uses them",
		Example: `  gpuwatch                              live view; q quits
  gpuwatch --once --period 5s           one report, averaged over 5 s
  gpuwatch -o json | jq '.gpus[].power_watts'
  gpuwatch --devices 0,1 --workload 7312
  gpuwatch doctor                       why is a reading missing?`,
		Version: version,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			src, err := open(cmd.Context(), o, reportNeeds)
			if err != nil {
				return err
			}
			askedForReport := o.once || cmd.Flags().Changed("output") || cmd.Flags().Changed("period")
			if askedForReport || !isTerminal(cmd.OutOrStdout()) {
				return runOnce(cmd.Context(), src, o, cmd.OutOrStdout(), cmd.ErrOrStderr())
			}
			return runLive(cmd.Context(), src, o.filter())
		},
		SilenceUsage: true, SilenceErrors: true, DisableSuggestions: true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.Flags().BoolVar(&o.once, "once", false, "print one report; the default with -o or --period, or without a terminal")
	root.Flags().Var(&o.period, "period", "time to average the report over, from 1s to 24h")
	root.Flags().StringVar(&o.workload, "workload", "", "show one container, pod, job, service or user")

	shared := root.PersistentFlags()
	shared.VarP(&o.format, "output", "o", "table, json or yaml")
	shared.StringSliceVar(&o.include, "devices", nil, "GPUs to show, by index, UUID or PCI bus id")
	shared.StringSliceVar(&o.exclude, "exclude-devices", nil, "GPUs to leave out")
	shared.StringVar(&o.libraryPath, "library-path", "", "the NVML library, if not the loader's libnvidia-ml.so.1")
	shared.StringVar(&o.rootPath, "root-path", defaults.RootPath, "the host's root directory")
	shared.StringVar(&o.releaseFile, "release-file", defaults.ReleaseFile, "let go of the driver while this file exists")
	shared.StringVar(&o.kubeletSocket, "kubelet-socket", allocation.DefaultKubeletSocket, "the kubelet's pod-resources socket")

	root.AddCommand(&cobra.Command{
		Use:   "doctor",
		Short: "Check the driver, the privileges and every reading",
		Long: "Check the driver, the privileges and every reading.\n\n" +
			"Exits with 0 if all GPUs are healthy, 1 if one is not, and 2 if the driver cannot be used.",
		Example: `  gpuwatch doctor
  gpuwatch doctor -o json > report.json   for a bug report`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			src, err := open(cmd.Context(), o, doctorNeeds)
			if err != nil {
				return err
			}
			return runDoctor(cmd.Context(), src, o.format, cmd.OutOrStdout())
		},
	})
	return root
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(file.Fd())
}

// period is the value of --period.
type period time.Duration

func (p *period) String() string { return time.Duration(*p).String() }

func (*period) Type() string { return "duration" }

// Set parses a duration, and takes a number with no unit as seconds.
func (p *period) Set(text string) error {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Second || d > 24*time.Hour {
		return errors.New("must be from 1s to 24h")
	}
	*p = period(d)
	return nil
}

// format is the value of --output.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
	formatYAML  format = "yaml"
)

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(text string) error {
	*f = format(strings.ToLower(strings.TrimSpace(text)))
	if *f != formatTable && *f != formatJSON && *f != formatYAML {
		return fmt.Errorf("must be %s, %s or %s", formatTable, formatJSON, formatYAML)
	}
	return nil
}
