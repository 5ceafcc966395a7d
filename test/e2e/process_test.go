package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// A collector is a running Collector, or a program that a test needs beside one.
type collector struct {
	t                                   *testing.T
	cmd                                 *exec.Cmd
	logPath                             string
	exited                              chan struct{}
	metricsURL, healthURL, telemetryURL string // as the default config serves them
}

// spawn runs cmd until the test ends, and shows its output on failure. If it leads a process group, its children end with it.
func spawn(t *testing.T, cmd *exec.Cmd) *collector {
	t.Helper()
	c := &collector{t: t, cmd: cmd, logPath: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(c.logPath)
	require.NoError(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // wait returns the exit code.
	}()
	t.Cleanup(func() {
		select {
		case <-c.exited:
		default:
			target := cmd.Process.Pid
			if cmd.SysProcAttr != nil && cmd.SysProcAttr.Setpgid {
				target = -target
			}
			_ = syscall.Kill(target, syscall.SIGKILL) // It may have just ended.
			<-c.exited
		}
		assert.NoError(t, log.Close())
		if t.Failed() {
			t.Logf("Output of %s:\n%s", cmd.Path, c.log())
		}
	})
	return c
}

// spawnCollector is spawn with free ports for the default config. Nothing is inherited
// but cmd.Env, so that a developer's own settings cannot change the outcome.
func spawnCollector(t *testing.T, cmd *exec.Cmd) *collector {
	t.Helper()
	ports := sim.FreePorts(t, 3)
	// The last value of a variable counts, so a test can name a state directory of its own.
	cmd.Env = slices.Concat([]string{"STATE_DIRECTORY=" + t.TempDir()}, cmd.Env, []string{
		"OTELCOL_GPU_PROMETHEUS_PORT=" + ports[0],
		"OTELCOL_GPU_HEALTH_PORT=" + ports[1],
		"OTELCOL_GPU_TELEMETRY_PORT=" + ports[2],
	})
	c := spawn(t, cmd)
	c.metricsURL = "http://127.0.0.1:" + ports[0] + "/metrics"
	c.healthURL = "http://127.0.0.1:" + ports[1]
	c.telemetryURL = "http://127.0.0.1:" + ports[2] + "/metrics"
	return c
}

func (c *collector) log() string {
	c.t.Helper()
	return readFile(c.t, c.logPath)
}

func (c *collector) signal(s os.Signal) {
	c.t.Helper()
	require.NoError(c.t, c.cmd.Process.Signal(s))
}

// wait returns the exit code.
func (c *collector) wait() int {
	c.t.Helper()
	select {
	case <-c.exited:
	case <-time.After(patience):
		c.t.Fatal("the Collector is still running")
	}
	return c.cmd.ProcessState.ExitCode()
}

// stop requires a clean exit on SIGTERM.
func (c *collector) stop() {
	c.t.Helper()
	c.signal(syscall.SIGTERM)
	require.Zero(c.t, c.wait())
}

// until polls done, and fails the test if the Collector ends first.
func (c *collector) until(what string, done func() bool) {
	c.t.Helper()
	deadline := time.After(patience)
	for !done() {
		select {
		case <-c.exited:
			c.t.Fatalf("the Collector ended before %s", what)
		case <-deadline:
			c.t.Fatalf("gave up waiting for %s", what)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// get returns a page once it is served with status 200.
func (c *collector) get(url string) string {
	c.t.Helper()
	client := http.Client{Timeout: patience}
	var body []byte
	c.until("an answer from "+url, func() bool {
		response, err := client.Get(url)
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(response.Body)
		return err == nil && response.StatusCode == http.StatusOK
	})
	return string(body)
}
