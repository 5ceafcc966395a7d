//go:build deploy

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outsideBuildTime allows for an empty build cache.
const outsideBuildTime = 15 * time.Minute

func TestDeployOutsideCloneRuns(t *testing.T) {
	skipWithRealDriver(t)
	cmd := exec.Command("make", "run")
	cmd.Dir = outsideClone(t)
	// The Makefile appends this flag, and with it twice nothing would be found in Go's build cache.
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "SCENARIO=h100x8",
		"CGO_CFLAGS="+strings.TrimSuffix(os.Getenv("CGO_CFLAGS"), " -Wno-deprecated-declarations"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	c := spawnCollector(t, cmd)

	for deadline := time.After(outsideBuildTime); !strings.Contains(c.log(), "Starting bin/otelcol-gpu"); {
		select {
		case <-c.exited:
			t.Fatal("make run ended")
		case <-deadline:
			t.Fatal("gave up waiting for the build")
		case <-time.After(time.Second):
		}
	}
	c.until("a table of GPUs", func() bool { return strings.Contains(c.log(), "H100") })
	assert.Contains(t, c.log(), "SIMULATED")
	packageAwaitGPUs(c)
	c.signal(syscall.SIGTERM)
	c.wait()
}

func TestDeployOutsideBuildFollowsTheDocs(t *testing.T) {
	checkout := outsideClone(t)
	dir, page := filepath.Dir(checkout), readFile(t, filepath.Join(checkout, "docs", "custom-build.md"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.yaml"), []byte(codeBlock(t, page, "yaml")), 0o600))
	assert.Contains(t, packageRun(t, dir, "sh", "-ec", codeBlock(t, page, "sh")), "name: nvidia_gpu")

	s := newSink(t)
	config := fmt.Sprintf(`
receivers: {nvidia_gpu: {collection_interval: 1s}}
exporters: {otlp_grpc: {endpoint: %q, tls: {insecure: true}}}
service:
  pipelines: {metrics: {receivers: [nvidia_gpu], exporters: [otlp_grpc]}}
  telemetry: {metrics: {level: none}}
`, s.grpcAddress)
	cmd := exec.Command(filepath.Join(dir, "my-collector", "my-collector"), "--config", "yaml:"+config)
	cmd.Dir, cmd.Env = dir, packageDriver(t)
	c := spawnCollector(t, cmd)
	c.batchWith(s, "the last GPU's power", func(p point) bool { return p.name == "hw.power" && p.resource["hw.id"] == x8(7) })
	c.stop()
}

// outsideClone returns a clone of HEAD, so uncommitted changes are not tested.
func outsideClone(t *testing.T) string {
	t.Helper()
	source, err := filepath.Abs(packageSource)
	require.NoError(t, err)
	dir := t.TempDir()
	packageRun(t, dir, "git", "clone", "--quiet", "--depth=1", "file://"+source, "otelcol-gpu")
	return filepath.Join(dir, "otelcol-gpu")
}

// codeBlock returns a page's first code block in the language.
func codeBlock(t *testing.T, page, language string) string {
	t.Helper()
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)
	require.NotNil(t, block, "no %s block", language)
	return block[1]
}
