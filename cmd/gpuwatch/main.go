// Command gpuwatch shows NVIDIA GPUs and their users in a terminal, with no backend.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// version is set by the linker.
var version = "unknown"

// The exit statuses.
const (
	exitSickGPU     = 1
	exitNoDriver    = 2
	exitUsage       = 64
	exitOutput      = 74
	exitForbidden   = 77
	exitInterrupted = 130
)

// exitError ends the program with a status, and with its message if it has one.
type exitError struct {
	status  int
	message string
}

func (e *exitError) Error() string { return e.message }

var errInterrupted = &exitError{status: exitInterrupted}

// warn prints one line that is safe for a terminal.
func warn(stderr io.Writer, message string) {
	_, _ = fmt.Fprintln(stderr, "gpuwatch:", device.Text(message, device.MaxPath)) // there is nowhere else to say it
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := newCommand(openLocal).ExecuteContext(ctx)
	stop()
	if err == nil {
		return
	}
	exit, known := errors.AsType[*exitError](err)
	if !known {
		exit = &exitError{exitUsage, err.Error()}
	}
	if exit.message != "" {
		warn(os.Stderr, exit.message)
	}
	os.Exit(exit.status)
}
