// Package e2e tests bin/otelcol-gpu from outside: configs and signals in, OTLP and Prometheus out.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	binary        = "../../bin/otelcol-gpu"
	defaultConfig = "../../deploy/config.yaml"
	otlpOverlay   = "../../deploy/otlp.yaml"
	queueOverlay  = "../../deploy/queue.yaml"

	// patience bounds every wait. It is reached only by a failing test, so it can be generous.
	patience = 90 * time.Second
)

func TestMain(m *testing.M) {
	defer sim.RemoveLibrary()
	m.Run()
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// A driver is the config and environment that give the receiver its NVML.
type driver struct {
	config  string
	env     []string
	machine *sim.Driver // changes a simulated driver while it runs
}

func simulated(t *testing.T, scenario string) driver {
	t.Helper()
	machine := sim.New(t, scenario, "")
	return driver{
		config:  fmt.Sprintf("receivers: {nvidia_gpu: {library_path: %q, root_path: %q}}", sim.Library(t), sim.HostRoot()),
		env:     machine.Env(),
		machine: machine,
	}
}

// missingDriver names an absent file, so that a machine's real driver is not found instead.
func missingDriver(t *testing.T) driver {
	t.Helper()
	return driver{config: fmt.Sprintf("receivers: {nvidia_gpu: {library_path: %q}}", filepath.Join(t.TempDir(), "libnvidia-ml.so.1"))}
}

// skipWithRealDriver is for a test that leaves the search to the loader, which would find the machine's own driver.
func skipWithRealDriver(t *testing.T) {
	t.Helper()
	if libraries, _ := exec.Command("/sbin/ldconfig", "-p").Output(); strings.Contains(string(libraries), "libnvidia-ml.so.1") {
		t.Skip("this machine has an NVIDIA driver")
	}
}

// A launch says how to run the binary. Later configs override earlier ones.
type launch struct {
	command string   // a subcommand such as validate; empty runs the Collector
	files   []string // config files
	configs []string // config texts, applied after the files
	env     []string // NAME=value
}

// fast is the default config with its OTLP overlay, collecting five times a second.
func fast(d driver, s *sink, configs ...string) launch {
	return launch{
		files:   []string{defaultConfig, otlpOverlay},
		configs: append([]string{d.config, "receivers: {nvidia_gpu: {initial_delay: 0s, collection_interval: 200ms, timeout: 20s}}"}, configs...),
		env:     append(d.env, "OTELCOL_GPU_OTLP_ENDPOINT="+s.httpURL),
	}
}

func start(t *testing.T, l launch) *collector {
	t.Helper()
	require.FileExists(t, binary, "run make build")
	dir := t.TempDir()

	args := strings.Fields(l.command)
	for _, file := range l.files {
		args = append(args, "--config", file)
	}
	for i, text := range l.configs {
		file := filepath.Join(dir, fmt.Sprintf("config%d.yaml", i))
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		args = append(args, "--config", file)
	}
	cmd := exec.Command(binary, args...)
	cmd.Env = l.env
	return spawnCollector(t, cmd)
}
