package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

var errNoStateDirectory = errors.New("--state-directory is needed: give the Collector's state_directory")

// defaultStateDirectory takes the system's directory if looking for it blocks, so that the error names that one.
func defaultStateDirectory(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if directory, answered := blocking.Call(ctx, new(blocking.Runner), state.DirectoryToRead); answered {
		return directory
	}
	return cmp.Or(os.Getenv("STATE_DIRECTORY"), state.SystemDirectory)
}

// withReceivers calls f with the receivers' folders in a state directory, and with the reason why some cannot be
// opened. It gives up if the disk has not answered in time, and f may then still be running.
func withReceivers[T any](
	ctx context.Context, directory string, timeout time.Duration, f func([]*state.Receiver, error) (T, error),
) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	got, answered := blocking.Call(limited, new(blocking.Runner), func() (o outcome) {
		if directory == "" {
			return outcome{err: errNoStateDirectory}
		}
		receivers, err := state.OpenReceivers(directory)
		o.value, o.err = f(receivers, err)
		for _, r := range receivers {
			r.Close()
		}
		return o
	})
	switch {
	case ctx.Err() != nil:
		got.err = errInterrupted
	case !answered:
		got.err = &exitError{exitOutput, directory + " does not answer"}
	}
	return got.value, got.err
}

// stateError explains a failure to do something, such as "read the history", in a state directory.
func stateError(what, directory string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return &exitError{exitForbidden, fmt.Sprintf("only root and the Collector's user may %s in %s. Try sudo.", what, directory)}
	}
	return &exitError{exitOutput, fmt.Sprintf("cannot %s in %s: %s", what, directory, oneLine(err))}
}

func oneLine(err error) string { return strings.ReplaceAll(err.Error(), "\n", "; ") }
