// Command gpuwatch shows NVIDIA GPUs and their users in a terminal, with no backend.
package main

import (
	"context"
	"errors"
	"fmt"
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
	exitInterrupted = 130
)

// exitError ends the program with a status, and with its message if it has one.
type exitError struct {
	status  int
	message string
}

func (e *exitError) Error() string { return e.message }

var errInterrupted = &exitError{status: exitInterrupted}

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
		fmt.Fprintln(os.Stderr, "gpuwatch:", device.Text(exit.message, device.MaxPath))
	}
	os.Exit(exit.status)
}
