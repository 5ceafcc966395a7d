package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScenarioIsWrittenUnderTheDumpsName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "scenarios")
	var out strings.Builder
	require.NoError(t, run("../smidump/testdata/driver-470.xml", dir, &out))
	assert.Contains(t, out.String(), filepath.Join(dir, "driver-470.ini"))
	assert.FileExists(t, filepath.Join(dir, "driver-470.ini"))
	assert.FileExists(t, filepath.Join(dir, "driver-470.omit"))
}

func TestBadDumpLeavesNoFile(t *testing.T) {
	dump, dir := filepath.Join(t.TempDir(), "node.xml"), filepath.Join(t.TempDir(), "scenarios")
	require.NoError(t, os.WriteFile(dump, []byte("<nvidia_smi_log><gpu>"), 0o600))
	require.ErrorContains(t, run(dump, dir, io.Discard), "node.xml: it is cut short")
	assert.NoDirExists(t, dir)
}
