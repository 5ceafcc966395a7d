package recording_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
	"github.com/otelcol-gpu/otelcol-gpu/test/symbols"
)

// The receiver looks up each function by name before it calls it, since a missing symbol would end the process. So the
// names in its source are the functions that it calls.
func TestEveryFunctionOfTheReceiverIsRecorded(t *testing.T) {
	recorded, err := symbols.Exported(sim.Recorder(t))
	require.NoError(t, err)
	assert.Equal(t, sim.Symbols(t), recorded, "the simulator can play what the recorder records")

	var named []string
	root, literal := sim.Testdata(".."), regexp.MustCompile(`"(nvml[A-Z]\w+)"`)
	for _, dir := range []string{"internal", "receiver", "cmd"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(root, dir), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := os.ReadFile(path)
			for _, match := range literal.FindAllSubmatch(source, -1) {
				named = append(named, string(match[1]))
			}
			return err
		}))
	}
	require.Contains(t, named, "nvmlDeviceGetFieldValues")
	// Error messages name these without their version.
	inMessages := []string{"nvmlInit", "nvmlDeviceGetCount", "nvmlDeviceGetHandleByIndex", "nvmlEventSetWait"}
	assert.Empty(t, slices.DeleteFunc(named, func(name string) bool { return slices.Contains(recorded, name) || slices.Contains(inMessages, name) }),
		"add these to testdata/simulator/signatures.def")
}
