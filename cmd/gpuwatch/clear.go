package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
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
		Use:   "clear GPU|PORT",
		Short: "Tell the Collector that a GPU's or a network port's faults have been dealt with",
		Long: "Tell the Collector that a GPU's or a network port's faults have been dealt with, as after a reset.\n\n" +
			"GPU is an index, a UUID, a PCI bus id or an hw.id. PORT is an adapter and a number, such as mlx5_0:1.\n" +
			"A fault that is still there is raised again, but a port that is down or slow is taken to be meant so.\n" +
			"Only root and the Collector's user may do this, and the history records who did.",
		Example: "  sudo gpuwatch clear 3\n  sudo gpuwatch clear mlx5_0:1",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one GPU by index, UUID, PCI bus id or hw.id, or one port, as in: gpuwatch clear 3")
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

// clearing is a request to one receiver, and what that receiver last said of the GPU or port.
type clearing struct {
	receiver *state.Receiver
	verdicts *state.Verdicts
	id       device.Identity
	verdict  *state.DeviceVerdict
	running  bool
}

func runClear(ctx context.Context, o *options, name string, stdout io.Writer) error {
	leave := func(receivers []*state.Receiver, unopened error) ([]clearing, error) {
		return leaveRequests(o, name, receivers, unopened)
	}
	left, failure := withReceivers(ctx, o.stateDirectory, clearTimeout, leave)
	say := func(format string, args ...any) {
		// The request stands even if this cannot be said.
		_, _ = fmt.Fprintln(stdout, device.Text(fmt.Sprintf(format, args...), device.MaxPath))
	}
	for _, c := range left {
		say("%s is %s for receiver %s.", collector.Title(&c.id), c.verdict.State, c.receiver.Name)
		for _, condition := range c.verdict.Conditions {
			say("  Clearing %s: %s", condition.Name, condition.Detail)
		}
		switch taken, err := c.awaitCollector(ctx, o.stateDirectory); {
		case err != nil:
			return err
		case taken && len(c.verdict.Conditions) == 0:
			say("Done. It had no fault to clear.")
		case taken && c.id.Kind == device.NetworkPort:
			say("Cleared. If the port is still down or slow, that is now taken to be meant.")
		case taken:
			say("Cleared. A fault that is still there is raised again.")
		case c.running:
			say("The Collector has not taken the request yet. It takes effect at its next collection or start.")
		default:
			say("The Collector has not collected since %s. The request takes effect at its next start.",
				c.verdicts.Collected.Format(time.DateTime))
			if len(c.verdict.Conditions) > 0 {
				say("If receiver %s is gone for good, remove its folder from %s. Until then other users still see the fault.",
					c.receiver.Name, filepath.Join(o.stateDirectory, "state"))
			}
		}
	}
	return failure
}

// leaveRequests returns the requests that it has left. One receiver that fails does not keep them from the others.
func leaveRequests(o *options, name string, receivers []*state.Receiver, errs error) (left []clearing, _ error) {
	var all []clearing
	for _, receiver := range receivers {
		verdicts, err := receiver.Verdicts()
		if errs = errors.Join(errs, err); verdicts == nil {
			continue
		}
		for id, verdict := range collector.Identities(verdicts) {
			all = append(all, clearing{receiver: receiver, verdicts: verdicts, id: id, verdict: verdict})
		}
	}
	named, notFound := findDevice(all, name, o.stateDirectory)
	now := state.Now(state.BootID(o.rootPath))
	for _, c := range named {
		err := c.receiver.RequestClear(now, state.ClearRequest{GPU: c.id.Key, User: userName()})
		if c.running, errs = !collector.HasStopped(c.verdicts, now), errors.Join(errs, err); err == nil {
			left = append(left, c)
		}
	}
	return left, cmp.Or(stateError("clear a GPU", o.stateDirectory, errs), notFound)
}

// findDevice returns each receiver's verdict on the one GPU or port that the text names.
func findDevice(all []clearing, text, directory string) ([]clearing, error) {
	if len(all) == 0 {
		return nil, fmt.Errorf("no Collector has a verdict on any GPU in %s. If its state is elsewhere, give --state-directory", directory)
	}
	name := collector.ParseName(text)
	named := slices.DeleteFunc(slices.Clone(all), func(c clearing) bool { return !name.IsKey(c.id.Key) })
	if len(named) == 0 {
		named = slices.DeleteFunc(slices.Clone(all), func(c clearing) bool { return !name.Matches(c.id) })
	}
	if len(named) == 0 {
		return nil, fmt.Errorf("the Collector has no verdict on a GPU or port %q. It has: %s", text, listDevices(all))
	}
	// A GPU that has gone keeps its index, which the next one has taken.
	key := named[0].id.Key
	if slices.ContainsFunc(named, func(c clearing) bool { return c.id.Key != key }) {
		return nil, fmt.Errorf("%q names more than one GPU or port. Give the hw.id of one: %s", text, listDevices(named))
	}
	return slices.DeleteFunc(all, func(c clearing) bool { return c.id.Key != key }), nil
}

func listDevices(all []clearing) string {
	var entries []string
	for _, c := range all {
		entry := fmt.Sprintf("%s (GPU %d, %s)", c.id.Key, c.id.Index, c.verdict.State)
		if c.id.Kind == device.NetworkPort {
			entry = fmt.Sprintf("%s (%s)", c.id.Key, c.verdict.State)
		}
		if !slices.Contains(entries, entry) {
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
		return unread == nil && !slices.ContainsFunc(requests, func(r state.ClearRequest) bool { return r.GPU == c.id.Key }), nil
	}
	giveUp := time.Now().Add(min(c.verdicts.Interval+2*time.Second, longestClearWait))
	for c.running && !taken && err == nil && time.Now().Before(giveUp) {
		blocking.Sleep(ctx, 50*time.Millisecond)
		taken, err = withReceivers(ctx, directory, clearTimeout, isTaken)
	}
	return taken, err
}
