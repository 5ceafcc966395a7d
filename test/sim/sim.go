// Package sim runs tests against the simulated NVML of testdata/simulator.
// testdata/README.md describes scenarios and the overlay text that changes them.
package sim

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	scenarioVariable = "NVML_SIM_SCENARIO"
	statsVariable    = "NVML_SIM_STATS"
)

// Testdata returns the absolute path of a file under the repository's testdata directory.
func Testdata(elem ...string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(self), "..", "..", "testdata"}, elem...)...)
}

// HostRoot returns the root_path that holds the scenarios' processes.
func HostRoot() string { return Testdata("host") }

// Driver is one simulated machine: a scenario with an overlay that can change while it runs.
type Driver struct {
	t        testing.TB
	scenario string
	dir      string
}

// scenarioFile finds a file of a scenario, which is a name in testdata/scenarios or an absolute path with no extension.
func scenarioFile(scenario, extension string) string {
	if filepath.IsAbs(scenario) {
		return scenario + extension
	}
	return Testdata("scenarios", scenario+extension)
}

// New prepares SCENARIO.ini with the overlay's lines after it.
// A subprocess gets it through Env, and this process through Setenv.
func New(t testing.TB, scenario, overlay string) *Driver {
	t.Helper()
	d := &Driver{t: t, scenario: scenarioFile(scenario, ".ini"), dir: t.TempDir()}
	require.FileExists(t, d.scenario)
	d.Overlay(overlay)
	return d
}

// Overlay replaces the overlay. The library's next call sees it.
func (d *Driver) Overlay(text string) {
	d.t.Helper()
	next := d.ScenarioPath() + ".next"
	require.NoError(d.t, os.WriteFile(next, []byte("include = "+d.scenario+"\n"+text+"\n"), 0o600))
	require.NoError(d.t, os.Rename(next, d.ScenarioPath()))
}

// ScenarioPath returns the file that the library reads.
func (d *Driver) ScenarioPath() string { return filepath.Join(d.dir, "scenario.ini") }

func (d *Driver) statsPath() string { return filepath.Join(d.dir, "stats") }

// Env returns the variables to add to a subprocess's environment.
func (d *Driver) Env() []string {
	return []string{scenarioVariable + "=" + d.ScenarioPath(), statsVariable + "=" + d.statsPath()}
}

// Setenv makes this the machine that the next nvmlInit in this process finds.
// When the test ends, calls that still hang are let go, so that they do not reach the next test.
func (d *Driver) Setenv() {
	d.t.Setenv(scenarioVariable, d.ScenarioPath())
	d.t.Setenv(statsVariable, d.statsPath())
	d.t.Cleanup(func() {
		d.Overlay("")
		require.Eventually(d.t, func() bool {
			stats := d.Stats()
			return stats.Hanging+stats.Waiting == 0
		}, 10*time.Second, 5*time.Millisecond)
	})
}
