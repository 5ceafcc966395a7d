package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/bundle"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

func newBundleCommand(o *options, open opener) *cobra.Command {
	var (
		from  since
		path  string
		names bool
	)
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Make one archive for a vendor's ticket",
		Long: "Make one archive for a vendor's ticket: serial and part numbers, firmware, error counts, verdicts, the history,\n" +
			"the drivers' lines of the kernel log, and the samples before a fault.\n\n" +
			"It names no user, workload or process unless asked to, and says what it could not read.",
		Example: `  sudo gpuwatch bundle
  sudo gpuwatch bundle --devices 3 --since 2d --output-file ticket.tar.gz
  ssh node sudo gpuwatch bundle --output-file - > ticket.tar.gz`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			b := bundle.New(version, time.Now(), from.time, names)
			write := func(w io.Writer) error { return runBundle(cmd.Context(), b, o, open, w, cmd.ErrOrStderr()) }
			if path != "-" {
				return writeNewFile(cmp.Or(path, b.Name()+".tar.gz"), write, cmd.OutOrStdout())
			}
			if isTerminal(cmd.OutOrStdout()) {
				return errors.New("--output-file: an archive is not for a terminal. Redirect the output, or name a file")
			}
			return write(cmd.OutOrStdout())
		},
	}
	cmd.Flags().Var(&from, "since", "a span such as 12h or 7d, or a date such as 2026-03-02; the default is all that is kept")
	cmd.Flags().StringVar(&path, "output-file", "", "a file that does not exist yet, or - (default gpuwatch-bundle-<time>.tar.gz)")
	cmd.Flags().BoolVar(&names, "include-names", false, "name the host, users, workloads and processes")
	// This takes the place of the other commands' -o, which a user may well try for the file.
	cmd.Flags().FuncP("output", "o", "", func(string) error { return errors.New("a bundle has one format. Use --output-file") })
	cmd.Flags().Lookup("output").Hidden = true
	return cmd
}

// writeNewFile makes a file that only its owner can read, and prints its path. It refuses one that exists, and so follows
// no symbolic link. It leaves nothing behind if write fails.
func writeNewFile(path string, write func(io.Writer) error, stdout io.Writer) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return &exitError{exitOutput, path + " exists. Give --output-file the name of a new file."}
	} else if err != nil {
		return &exitError{exitOutput, err.Error()}
	}
	err = write(file)
	if unclosed := file.Close(); err == nil && unclosed != nil {
		err = &exitError{exitOutput, unclosed.Error()}
	}
	if err != nil {
		_ = os.Remove(path) // the first error is the one to report
		return err
	}
	_, _ = fmt.Fprintln(stdout, path) // the file stands even if this cannot be said
	return nil
}

// runBundle fails only for bad usage, an interruption or the output. Whatever cannot be read is noted as missing.
func runBundle(ctx context.Context, b *bundle.Bundle, o *options, open opener, out, stderr io.Writer) error {
	src, noSource := open(ctx, o, doctorNeeds)
	if exit, known := errors.AsType[*exitError](noSource); noSource != nil && (!known || exit.status != exitNoDriver) {
		return noSource
	}
	// The log comes first, since calls to a sick GPU can flood it.
	now := state.Now("")
	b.AddKernelLog(ctx, o.rootPath, now.Time.Add(-now.Uptime))
	hasPast := addCollector(ctx, b, o)
	b.AddMachine(ctx, o.rootPath)
	if noSource != nil {
		b.Lacks("what the driver knows of the GPUs", "this build cannot read them", noSource)
	} else if err := addGPUs(ctx, b, src, hasPast); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	for _, m := range b.Missing {
		message := "the bundle lacks " + m.What + ": " + m.Why
		if m.Cause != nil {
			message += " (" + oneLine(m.Cause) + ")"
		}
		warn(stderr, message)
	}
	if err := b.Write(out); err != nil {
		return &exitError{exitOutput, err.Error()}
	}
	return nil
}

// addCollector adds the verdicts and the history, and reports whether that has an event of the selected GPUs.
func addCollector(ctx context.Context, b *bundle.Bundle, o *options) bool {
	verdicts, err := withReceivers(ctx, o.stateDirectory, clearTimeout, func(r []*state.Receiver, unopened error) ([]bundle.Verdicts, error) {
		verdicts, err := bundle.ReadVerdicts(r, state.Now(state.BootID(o.rootPath)))
		return verdicts, errors.Join(unopened, err)
	})
	b.AddVerdicts(verdicts, err)
	if _, hangs := errors.AsType[*exitError](err); hangs {
		b.AddHistory(nil, err)
		return false
	}
	query, _ := past.NewQuery(b.Since, []string{string(past.Events), string(past.Samples)}, o.include, o.exclude, "") // the kinds are valid
	h, err := withReceivers(ctx, o.stateDirectory, historyTimeout, func(r []*state.Receiver, unopened error) (*past.History, error) {
		h, err := past.Read(r, query)
		return h, errors.Join(unopened, err)
	})
	b.AddHistory(h, err)
	return h != nil && len(h.Events) > 0
}

// addGPUs lets --devices name a GPU that the driver no longer lists, if the Collector knows of it.
func addGPUs(ctx context.Context, b *bundle.Bundle, src source, hasPast bool) error {
	first, err := src.First(ctx)
	if isGone := first.Snapshot != nil && (hasPast || len(first.Collector.Unseen(first.Devices)) > 0); err != nil && !isGone {
		return err
	} else if err != nil {
		b.Lacks("what the driver knows of a GPU that was asked for", "it no longer lists it", err)
	}
	e, err := examine(ctx, src, first)
	if err == nil {
		b.AddSnapshot(&e.second, e.host.Boards, e.notes)
	}
	return err
}
