package e2e

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// Bound eagerly, the binary would die at start on its undefined NVML symbols.
func TestBinaryIsLazilyBoundAndNeedsNoDriver(t *testing.T) {
	file, err := elf.Open(binary)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })

	for tag, eager := range map[elf.DynTag]uint64{
		elf.DT_FLAGS:    uint64(elf.DF_BIND_NOW),
		elf.DT_FLAGS_1:  uint64(elf.DF_1_NOW),
		elf.DT_BIND_NOW: 0,
	} {
		values, err := file.DynValue(tag)
		require.NoError(t, err)
		for _, value := range values {
			assert.NotEqual(t, eager, value&eager, "%s asks for eager binding", tag)
		}
	}
	libraries, err := file.ImportedLibraries()
	require.NoError(t, err)
	assert.NotContains(t, libraries, "libnvidia-ml.so.1")
}

func TestBinaryRunsGoOnOneCoreUnlessToldOtherwise(t *testing.T) {
	for setting, want := range map[string]string{"": "1", "3": "3"} {
		l := fast(simulated(t, "h100"), newSink(t))
		l.env = append(l.env, "GODEBUG=schedtrace=50", "GOMAXPROCS="+setting)
		c := start(t, l)
		c.until("the scheduler's figures after the start", func() bool {
			_, after, _ := strings.Cut(c.log(), "Everything is ready")
			return strings.Contains(after, "gomaxprocs="+want+" ")
		})
	}
}

func TestShippedConfigsValidate(t *testing.T) {
	shipped, err := filepath.Glob("../../deploy/*.yaml")
	require.NoError(t, err)
	require.Contains(t, shipped, defaultConfig)
	for _, file := range shipped {
		t.Run(filepath.Base(file), func(t *testing.T) {
			files := []string{defaultConfig, file}
			switch filepath.Base(file) {
			case "config.yaml", "dcgm-compat.yaml":
				files = []string{file}
			case "queue.yaml":
				files = []string{defaultConfig, otlpOverlay, file}
			}
			c := start(t, launch{
				command: "validate",
				files:   files,
				env:     []string{"OTELCOL_GPU_OTLP_ENDPOINT=" + newSink(t).httpURL, "OTELCOL_GPU_QUEUE_DIR=" + t.TempDir()},
			})
			assert.Zero(t, c.wait())
		})
	}
}

func TestOTLPOverlayNeedsItsEndpoint(t *testing.T) {
	c := start(t, launch{command: "validate", files: []string{defaultConfig, otlpOverlay}})
	assert.Positive(t, c.wait())
	assert.Regexp(t, "otlp_http: .*endpoint", c.log())
}

func TestBadConfigIsRefusedNamingTheKey(t *testing.T) {
	for _, tc := range []struct{ name, key, config string }{
		{"negative collection interval", "collection_interval", `receivers: {nvidia_gpu: {collection_interval: -1s}}`},
		{"negative sample interval", "sample_interval", `receivers: {nvidia_gpu: {sample_interval: -1s}}`},
		{"threshold above 1", "memory_pressure_threshold", `receivers: {nvidia_gpu: {memory_pressure_threshold: 1.5}}`},
		{"threshold below 0", "memory_pressure_threshold", `receivers: {nvidia_gpu: {memory_pressure_threshold: -0.1}}`},
		{"unknown key", "driver_path", `receivers: {nvidia_gpu: {driver_path: /absent/a.so}}`},
		{"two libraries", "library_path", `
receivers:
  nvidia_gpu: {library_path: /absent/a.so}
  nvidia_gpu/b: {library_path: /absent/b.so}
service: {pipelines: {metrics/gpu: {receivers: [nvidia_gpu, nvidia_gpu/b]}}}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := start(t, launch{files: []string{defaultConfig}, configs: []string{tc.config}})
			assert.Positive(t, c.wait())
			assert.Regexp(t, `(?ms)^Error: .*`+tc.key, c.log())
		})
	}
}

func TestLibraryInstalledAfterStartIsFound(t *testing.T) {
	skipWithRealDriver(t)
	dir, s := filepath.Join(t.TempDir(), "lib64"), newSink(t)
	c := start(t, launch{
		files:   []string{defaultConfig, otlpOverlay},
		configs: []string{"receivers: {nvidia_gpu: {collection_interval: 200ms, timeout: 20s}}"},
		env:     append(sim.New(t, "h100", "").Env(), "LD_LIBRARY_PATH="+dir, "OTELCOL_GPU_OTLP_ENDPOINT="+s.httpURL),
	})
	c.batchWith(s, "no library", func(p point) bool { return p.attributes["nvidia.gpu.driver.state"] == "no_library" && p.value == 1 })
	require.NoError(t, os.Symlink(filepath.Dir(sim.Library(t)), dir))
	c.batchWith(s, "the GPU", named("hw.power"))
}
