package main

import (
	"context"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// patience is how long a program may take beyond its planned time.
const patience = time.Minute

// command prepares a child that ends with ctx, and with this process however that ends.
func command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}
