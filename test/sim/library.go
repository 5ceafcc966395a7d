package sim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/symbols"
)

const libraryName = "libnvidia-ml.so.1"

var built struct {
	sync.Mutex
	dir string
}

// Library returns the path of the simulated driver, which is compiled once for each test process.
// With symbols to omit it returns a copy without them. A process can load only one library,
// so each such copy needs a subprocess.
func Library(t testing.TB, omit ...string) string {
	t.Helper()
	full, err := compile("simulator/build.sh", libraryName)
	require.NoError(t, err)
	if len(omit) == 0 {
		return full
	}

	path := filepath.Join(t.TempDir(), libraryName)
	require.NoError(t, symbols.CopyWithout(full, path, omit))
	return path
}

// Recorder returns the path of the library that records another's answers, which is likewise compiled once.
func Recorder(t testing.TB) string {
	t.Helper()
	path, err := compile("simulator/recorder/build.sh", "libnvml-recorder.so")
	require.NoError(t, err)
	return path
}

func compile(script, name string) (string, error) {
	built.Lock()
	defer built.Unlock()
	if built.dir == "" {
		dir, err := os.MkdirTemp("", "nvml-sim")
		if err != nil {
			return "", err
		}
		built.dir = dir
	}
	path := filepath.Join(built.dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// The test cache sees only the files that this process opens, not those that gcc or the library do.
	for _, inputs := range []string{"simulator/*", "simulator/recorder/*", "scenarios/*", "scenarios/models/*"} {
		files, _ := filepath.Glob(Testdata(inputs))
		for _, file := range files {
			_, _ = os.Stat(file)
		}
	}
	if out, err := exec.Command(Testdata(script), built.dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return path, nil
}

// RemoveLibrary deletes the compiled libraries. Call it from TestMain after the tests.
func RemoveLibrary() {
	built.Lock()
	defer built.Unlock()
	_ = os.RemoveAll(built.dir)
	built.dir = ""
}

// Omitted returns the symbols that a scenario's driver lacks: those in its .omit file, if it has one.
func Omitted(t testing.TB, scenario string) []string {
	t.Helper()
	data, err := os.ReadFile(scenarioFile(scenario, ".omit"))
	if os.IsNotExist(err) {
		return nil
	}
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return !strings.HasPrefix(line, "nvml") })
}

// Symbols returns every function that the simulator exports, sorted.
func Symbols(t testing.TB) []string {
	t.Helper()
	names, err := symbols.Exported(Library(t))
	require.NoError(t, err)
	return names
}
