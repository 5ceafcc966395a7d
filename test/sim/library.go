package sim

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const libraryName = "libnvidia-ml.so.1"

var built struct {
	sync.Mutex
	dir  string
	path string
}

// Library returns the path of the simulated driver, which is compiled once for each test process.
// With symbols to omit it returns a copy without them. A process can load only one library,
// so each such copy needs a subprocess.
func Library(t testing.TB, omit ...string) string {
	t.Helper()
	full, err := compile()
	require.NoError(t, err)
	if len(omit) == 0 {
		return full
	}

	// Renaming a symbol in the dynamic string table hides it from the loader, at no cost of compiling again.
	data, err := os.ReadFile(full)
	require.NoError(t, err)
	file, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(t, err)
	section := file.Section(".dynstr")
	names := data[section.Offset : section.Offset+section.Size]
	for _, symbol := range omit {
		at := bytes.Index(names, []byte("\x00"+symbol+"\x00"))
		require.GreaterOrEqual(t, at, 0, "the simulator has no symbol %s", symbol)
		names[at+1] = '_'
	}
	path := filepath.Join(t.TempDir(), libraryName)
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func compile() (string, error) {
	built.Lock()
	defer built.Unlock()
	if built.path != "" {
		return built.path, nil
	}
	dir, err := os.MkdirTemp("", "nvml-sim")
	if err != nil {
		return "", err
	}
	built.dir = dir
	// The test cache sees only the files that this process opens, not those that gcc or the library do.
	for _, inputs := range []string{"simulator/*", "scenarios/*", "scenarios/models/*"} {
		files, _ := filepath.Glob(Testdata(inputs))
		for _, file := range files {
			_, _ = os.Stat(file)
		}
	}
	if out, err := exec.Command(Testdata("simulator", "build.sh"), dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the simulator: %w\n%s", err, out)
	}
	built.path = filepath.Join(dir, libraryName)
	return built.path, nil
}

// RemoveLibrary deletes the compiled library. Call it from TestMain after the tests.
func RemoveLibrary() {
	built.Lock()
	defer built.Unlock()
	_ = os.RemoveAll(built.dir)
	built.dir, built.path = "", ""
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
	file, err := elf.Open(Library(t))
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	var names []string
	for _, symbol := range symbols {
		if strings.HasPrefix(symbol.Name, "nvml") {
			names = append(names, symbol.Name)
		}
	}
	slices.Sort(names)
	return names
}
