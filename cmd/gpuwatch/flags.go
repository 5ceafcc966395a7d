package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// options is the command line.
type options struct {
	libraryPath, rootPath, releaseFile, kubeletSocket string
	include, exclude                                  []string
	stateDirectory, workload                          string
	once                                              bool
	period                                            period
	output                                            formatFlag
}

// filter returns the name of the workload to show, or "" for all.
func (o *options) filter() string { return strings.TrimSpace(o.workload) }

// opener returns the source of snapshots for a command that needs the driver.
type opener func(context.Context, *options, needs) (source, error)

// newCommand returns gpuwatch with its subcommands. Those that need the driver read the source that open returns.
func newCommand(open opener) *cobra.Command {
	o := &options{period: period(time.Second), output: formatFlag{formatTable, []format{formatTable, formatJSON, formatYAML}}}
	defaults := monitor.DefaultConfig()
	root := &cobra.Command{
		Use:   "gpuwatch",
		Short: "Show NVIDIA GPUs, their health and who uses them",
		Example: `  gpuwatch                              live view; q quits
  gpuwatch --once --period 5s           one report, averaged over 5 s
  gpuwatch -o json | jq '.gpus[].power_watts'
  gpuwatch --devices 0,1 --workload 7312
  gpuwatch doctor                       why is a reading missing?
  gpuwatch check                        is this node fit for work?
  gpuwatch history --since 2d           what has happened?`,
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
	shared.VarP(&o.output, "output", "o", o.output.choices())
	shared.StringSliceVar(&o.include, "devices", nil, "GPUs to show, by index, UUID or PCI bus id")
	shared.StringSliceVar(&o.exclude, "exclude-devices", nil, "GPUs to leave out")
	shared.StringVar(&o.libraryPath, "library-path", "", "the NVML library, if not the loader's libnvidia-ml.so.1")
	shared.StringVar(&o.rootPath, "root-path", defaults.RootPath, "the host's root directory")
	shared.StringVar(&o.releaseFile, "release-file", defaults.ReleaseFile, "let go of the driver while this file exists")
	shared.StringVar(&o.kubeletSocket, "kubelet-socket", allocation.DefaultKubeletSocket, "the kubelet's pod-resources socket")
	shared.StringVar(&o.stateDirectory, "state-directory", "",
		"the Collector's state_directory (default $STATE_DIRECTORY, "+state.SystemDirectory+" or the user's own)")
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if !cmd.Flags().Changed("state-directory") {
			o.stateDirectory = defaultStateDirectory(cmd.Context())
		}
	}

	root.AddCommand(&cobra.Command{
		Use:   "doctor",
		Short: "Check the driver, the privileges and every reading",
		Long: "Check the driver, the privileges and every reading.\n\n" +
			"Exits with 0 if all GPUs and network ports are healthy, 1 if one is not, and 2 if the driver cannot be used.",
		Example: `  gpuwatch doctor
  gpuwatch doctor -o json > report.json   for a bug report`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			src, err := open(cmd.Context(), o, doctorNeeds)
			if err != nil {
				return err
			}
			return runDoctor(cmd.Context(), src, o.output.value, cmd.OutOrStdout())
		},
	}, newHistoryCommand(o), newClearCommand(o), newCheckCommand(o, open), newConditionCommand(o), newBundleCommand(o, open))
	root.AddCommand(newUsageCommand(o))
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

// format is a form of output.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
	formatYAML  format = "yaml"
	formatCSV   format = "csv"
)

// formatFlag is the value of --output, with the formats that its command has.
type formatFlag struct {
	value   format
	allowed []format
}

func (f *formatFlag) String() string { return string(f.value) }

func (*formatFlag) Type() string { return "format" }

func (f *formatFlag) Set(text string) error {
	if f.value = format(strings.ToLower(strings.TrimSpace(text))); !slices.Contains(f.allowed, f.value) {
		return errors.New("must be " + f.choices())
	}
	return nil
}

func (f *formatFlag) choices() (text string) {
	last := len(f.allowed) - 1
	for _, allowed := range f.allowed[:last] {
		text += string(allowed) + ", "
	}
	return fmt.Sprint(strings.TrimSuffix(text, ", "), " or ", f.allowed[last])
}
