package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

func newClearCommand(o *options) *cobra.Command {
	return &cobra.Command{
		Use:   "clear GPU",
		Short: "Tell the Collector that a GPU's faults have been dealt with",
		Long: "Tell the Collector that a GPU's faults have been dealt with, as after a reset.\n\n" +
			"GPU is an index, a UUID, a PCI bus id or an hw.id. A fault that is still there is raised again.\n" +
			"Only root and the Collector's user may do this, and the history records who did.",
		Example: "  sudo gpuwatch clear 3",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one GPU by index, UUID, PCI bus id or hw.id, as in: gpuwatch clear 3")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return runClear(cmd.Context(), o, args[0], cmd.OutOrStdout())
		},
	}
}

const (
	// clearTimeout is how long each look at the state directory may take.
	clearTimeout = 5 * time.Second
	// longestClearWait bounds the wait for a running Collector's next collection.
	longestClearWait = 15 * time.Second
)

// clearing is a request to one receiver, and what that receiver last said of the GPU.
type clearing struct {
	receiver *state.Receiver
	verdicts *state.Verdicts
	gpu      *state.DeviceVerdict
	running  bool
}

func runClear(ctx context.Context, o *options, gpu string, stdout io.Writer) error {
	leave := func(receivers []*state.Receiver, unopened error) ([]clearing, error) {
		return leaveRequests(o, gpu, receivers, unopened)
	}
	left, failure := withReceivers(ctx, o.stateDirectory, clearTimeout, leave)
	say := func(format string, args ...any) {
		// The request stands even if this cannot be said.
		_, _ = fmt.Fprintln(stdout, device.Text(fmt.Sprintf(format, args...), device.MaxPath))
	}
	for _, c := range left {
		say("GPU %d (%s) is %s for receiver %s.", c.gpu.Index, c.gpu.Key, c.gpu.State, c.receiver.Name)
		for _, condition := range c.gpu.Conditions {
			say("  Clearing %s: %s", condition.Name, condition.Detail)
		}
		switch taken, err := c.awaitCollector(ctx, o.stateDirectory); {
		case err != nil:
			return err
		case taken && len(c.gpu.Conditions) == 0:
			say("Done. It had no fault to clear.")
		case taken:
			say("Cleared. A fault that is still there is raised again at the next collection.")
		case c.running:
			say("The Collector has not taken the request yet. It takes effect at its next collection or start.")
		default:
			say("The Collector has not collected since %s. The request takes effect at its next start.",
				c.verdicts.Collected.Format(time.DateTime))
		}
	}
	return failure
}

// leaveRequests returns the requests that it has left. One receiver that fails does not keep them from the others.
func leaveRequests(o *options, gpu string, receivers []*state.Receiver, errs error) (left []clearing, _ error) {
	var all []clearing
	for _, receiver := range receivers {
		verdicts, err := receiver.Verdicts()
		for i := 0; verdicts != nil && i < len(verdicts.GPUs); i++ {
			all = append(all, clearing{receiver: receiver, verdicts: verdicts, gpu: &verdicts.GPUs[i]})
		}
		errs = errors.Join(errs, err)
	}
	named, notFound := findGPU(all, gpu, o.stateDirectory)
	now := state.Now(state.BootID(o.rootPath))
	for _, c := range named {
		err := c.receiver.RequestClear(now, state.ClearRequest{GPU: c.gpu.Key, User: userName()})
		if c.running, errs = !collector.HasStopped(c.verdicts, now), errors.Join(errs, err); err == nil {
			left = append(left, c)
		}
	}
	return left, cmp.Or(stateError("clear a GPU", o.stateDirectory, errs), notFound)
}

// findGPU returns each receiver's verdict on the one GPU that the text names.
func findGPU(all []clearing, text, directory string) ([]clearing, error) {
	if len(all) == 0 {
		return nil, fmt.Errorf("no Collector has a verdict on any GPU in %s. If its state is elsewhere, give --state-directory", directory)
	}
	name := collector.ParseName(text)
	named := slices.DeleteFunc(slices.Clone(all), func(c clearing) bool { return !name.IsKey(c.gpu.Key) })
	if len(named) == 0 {
		named = slices.DeleteFunc(slices.Clone(all), func(c clearing) bool { return !name.Matches(collector.IdentityOf(c.gpu)) })
	}
	if len(named) == 0 {
		return nil, fmt.Errorf("the Collector has no verdict on a GPU %q. It has: %s", text, listGPUs(all))
	}
	// A GPU that has gone keeps its index, which the next one has taken.
	key := named[0].gpu.Key
	if slices.ContainsFunc(named, func(c clearing) bool { return c.gpu.Key != key }) {
		return nil, fmt.Errorf("%q names more than one GPU. Give the hw.id of one: %s", text, listGPUs(named))
	}
	return slices.DeleteFunc(all, func(c clearing) bool { return c.gpu.Key != key }), nil
}

func listGPUs(all []clearing) string {
	var entries []string
	for _, c := range all {
		if entry := fmt.Sprintf("%s (GPU %d, %s)", c.gpu.Key, c.gpu.Index, c.gpu.State); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	return strings.Join(entries, ", ")
}

// userName asks the user database, because the environment can name anyone.
func userName() string {
	uid := strconv.Itoa(os.Geteuid())
	if u, err := user.LookupId(uid); err == nil {
		return u.Username
	}
	return uid
}

// awaitCollector reports whether a running Collector has taken the request in about one of its intervals.
func (c *clearing) awaitCollector(ctx context.Context, directory string) (taken bool, err error) {
	isTaken := func(receivers []*state.Receiver, _ error) (bool, error) {
		at := slices.IndexFunc(receivers, func(r *state.Receiver) bool { return r.Name == c.receiver.Name })
		if at < 0 {
			return false, nil
		}
		requests, unread := receivers[at].ClearRequests()
		return unread == nil && !slices.ContainsFunc(requests, func(r state.ClearRequest) bool { return r.GPU == c.gpu.Key }), nil
	}
	giveUp := time.Now().Add(min(c.verdicts.Interval+2*time.Second, longestClearWait))
	for c.running && !taken && err == nil && time.Now().Before(giveUp) {
		blocking.Sleep(ctx, 50*time.Millisecond)
		taken, err = withReceivers(ctx, directory, clearTimeout, isTaken)
	}
	return taken, err
}
