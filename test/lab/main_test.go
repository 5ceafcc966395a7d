//go:build lab

// Package lab tests the packaging on a real Linux node with a simulated driver. It runs as root inside a guest
// that is thrown away, so no test cleans up. Each top-level test is a part, with a guest of its own: see docs/lab.md.
package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// checkout is the repository, and built is what make lab has built. Both are read-only.
	checkout = "/lab"
	built    = checkout + "/build/lab"

	// patience bounds every wait. Emulation is slow, and only a failing test reaches it.
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) {
	if line, _ := os.ReadFile("/proc/cmdline"); !slices.Contains(strings.Fields(string(line)), "otelcol-gpu.lab") {
		fmt.Fprintln(os.Stderr, "These tests write to the kernel log and change the system, so they run only in the guest of make lab.")
		os.Exit(2)
	}
	m.Run()
}

// try runs a shell script, in which the arguments are $1 and so on. It returns both output streams.
func try(script string, args ...string) (string, error) {
	out, err := exec.Command("sh", append([]string{"-euc", script, "sh"}, args...)...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// sh is try for a script that must succeed.
func sh(t *testing.T, script string, args ...string) string {
	t.Helper()
	out, err := try(script, args...)
	require.NoError(t, err, "%s\n%s", script, out)
	return out
}

// asAlice is sh in a login session of the unprivileged user.
func asAlice(t *testing.T, script string) string {
	t.Helper()
	return sh(t, `systemd-run --quiet --wait --pipe --expand-environment=no --uid=alice --working-directory=/home/alice \
		--property=PAMName=login sh -euc "$1"`, script)
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(500 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// eventually is sh for a script that fails until something has started.
func eventually(t *testing.T, script string, args ...string) (out string) {
	t.Helper()
	until(t, script, func() bool {
		var err error
		out, err = try(script, args...)
		return err == nil
	})
	return out
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func number(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	require.NoError(t, err)
	return n
}

// linesWith returns the lines that contain part.
func linesWith(text, part string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return !strings.Contains(line, part) })
}
