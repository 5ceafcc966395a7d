package bench

import (
	"errors"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func gpuwatch(b *testing.B, driver *sim.Driver, root string, args ...string) *exec.Cmd {
	b.Helper()
	return command(b, driver, "../../bin/gpuwatch", append(args, "--root-path", root, "--release-file=")...)
}

// onTerminal gives the command a large terminal, and counts the bytes that it draws there.
func onTerminal(b *testing.B, cmd *exec.Cmd) (drawn *atomic.Int64) {
	b.Helper()
	screen, terminal, err := pty.Open()
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, errors.Join(terminal.Close(), screen.Close())) })
	require.NoError(b, pty.Setsize(screen, &pty.Winsize{Cols: 200, Rows: 50}))
	cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	cmd.Env = append(cmd.Env, "TERM=xterm-256color")
	drawn = new(atomic.Int64)
	go func() {
		text := make([]byte, 1<<16)
		for n, err := screen.Read(text); err == nil; n, err = screen.Read(text) {
			drawn.Add(int64(n))
		}
	}()
	return drawn
}

// BenchmarkReport reports the CPU of a whole run of gpuwatch that prints one report.
func BenchmarkReport(b *testing.B) {
	for _, s := range sizes {
		b.Run(s.String(), func(b *testing.B) {
			root := s.host(b)
			for _, format := range []string{"table", "json", "yaml"} {
				cmd := gpuwatch(b, s.driver(b, ""), root, "--output", format)
				report, err := cmd.Output()
				require.NoError(b, err)
				require.Contains(b, string(report), "Simulated H100")
				b.ReportMetric((cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()*1e3, format+"-ms")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
