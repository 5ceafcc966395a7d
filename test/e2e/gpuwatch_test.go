package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type output struct {
	stdout, stderr string
	status         int
}

// gpuwatch runs the binary with no terminal. Later flags override earlier ones.
func gpuwatch(t *testing.T, scenario, overlay string, args ...string) output {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "../../bin/gpuwatch", append([]string{
		"--library-path", sim.Library(t, sim.Omitted(t, scenario)...), "--root-path", sim.HostRoot(), "--release-file", "",
		"--state-directory", t.TempDir(),
	}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = sim.New(t, scenario, overlay).Env(), &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // The status is returned.
	return output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// ofTheRun matches what depends on the machine that runs the test, or on the clock.
var ofTheRun = regexp.MustCompile(`\A\S+  \S+  mean of \d+ s|(?m:^(time|period_seconds|  name| +energy_joules): .*$)`)

func TestGpuwatchGolden(t *testing.T) {
	for _, scenario := range []string{"h100", "h100-mig", "rtx4080", "gb10"} {
		for format, extension := range map[string]string{"table": ".txt", "yaml": ".yaml"} {
			t.Run(scenario+extension, func(t *testing.T) {
				t.Parallel()
				out := gpuwatch(t, scenario, "", "-o", format)
				require.Equal(t, output{stdout: out.stdout}, out)
				got, path := ofTheRun.ReplaceAllString(out.stdout, "$1: varies"), sim.Testdata("golden", "gpuwatch", scenario+extension)
				if *update {
					require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
				}
				want, err := os.ReadFile(path)
				require.NoError(t, err)
				require.Equal(t, string(want), got, "if the change is meant, run make golden")
			})
		}
	}
}

// watchedDevice has the fields of a report that the receiver has a gauge for.
type watchedDevice struct {
	UUID        string          `json:"uuid"`
	Utilization *float64        `json:"utilization"`
	Memory      *float64        `json:"memory_used_bytes"`
	Power       *float64        `json:"power_watts"`
	PowerLimit  *float64        `json:"power_limit_watts"`
	Temperature *float64        `json:"temperature_celsius"`
	SMClock     *float64        `json:"sm_clock_hertz"`
	SMActivity  *float64        `json:"sm_activity"`
	PCIeReceive *float64        `json:"pcie_receive_bytes_per_second"`
	MIG         []watchedDevice `json:"mig_devices"`
}

func TestGpuwatchAgreesWithTheReceiver(t *testing.T) {
	for _, scenario := range []string{"h100", "h100-mig", "rtx4080", "gb10"} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			var report struct {
				GPUs      []watchedDevice
				Workloads []struct {
					ID        string
					Devices   []watchedDevice
					Processes []struct {
						PID     int
						Devices []watchedDevice
					}
				}
			}
			require.NoError(t, json.Unmarshal([]byte(gpuwatch(t, scenario, "", "-o", "JSON").stdout), &report))
			s := newSink(t)
			c := start(t, fast(simulated(t, scenario), s, "receivers: {nvidia_gpu: {collection_interval: 1s}}"))
			batch := c.batchWith(s, "a second collection", func(p point) bool { return p.name == "nvidia.gpu.workload.gpu.time" && p.value > 0 })

			compared := 0
			same := func(got *float64, name, device, attribute string) {
				var want *float64
				for _, p := range batch {
					if regexp.MustCompile("^"+name+"$").MatchString(p.name) && p.attributes["hw.id"] == device && !p.ended &&
						(p.resource["process.pid"] == "" || p.attributes["hw.gpu.task"] == "" || p.attributes["hw.gpu.task"] == "general") &&
						strings.Contains(fmt.Sprint(p.attributes), attribute) {
						want = &p.value
					}
				}
				if compared++; want == nil || got == nil {
					assert.Equal(t, want, got, name)
				} else {
					assert.InDelta(t, *want, *got, 1e-4, name)
				}
			}
			for _, d := range append(report.GPUs, report.GPUs[0].MIG...) {
				same(d.Utilization, "hw.gpu.utilization", d.UUID, "task:general")
				same(d.Memory, "(hw.gpu|nvidia.gpu.mig).memory.usage", d.UUID, "")
				same(d.Power, "hw.power", d.UUID, "")
				same(d.PowerLimit, "nvidia.gpu.power.limit", d.UUID, "")
				same(d.Temperature, "hw.temperature", d.UUID, "location:gpu")
				same(d.SMClock, "nvidia.gpu.clock.frequency", d.UUID, "domain:sm")
				same(d.SMActivity, "nvidia.gpu.activity", d.UUID, "engine:sm")
				same(d.PCIeReceive, "nvidia.gpu.pcie.throughput", d.UUID, "receive")
			}
			for _, w := range report.Workloads {
				same(w.Devices[0].Memory, "nvidia.gpu.workload.memory.usage", w.Devices[0].UUID, "workload.id:"+w.ID)
				same(w.Devices[0].Utilization, "nvidia.gpu.workload.utilization", w.Devices[0].UUID, "workload.id:"+w.ID)
				for _, p := range w.Processes {
					same(p.Devices[0].Memory, "nvidia.gpu.process.memory.usage", p.Devices[0].UUID, fmt.Sprint("pid:", p.PID))
					same(p.Devices[0].Utilization, "nvidia.gpu.process.utilization", p.Devices[0].UUID, fmt.Sprint("pid:", p.PID))
				}
			}
			assert.GreaterOrEqual(t, compared, 12)
		})
	}
}

func TestGpuwatchSaysInOneLineWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		overlay string
		args    []string
		status  int
		says    string
	}{
		{"", []string{"--library-path", "/nonexistent.so"}, 2, "no_library"},
		{"[driver]\nfault.nvmlInit* = DRIVER_NOT_LOADED", nil, 2, "not_loaded"},
		{"", []string{"--period", "25h"}, 64, "1s to 24h"},
		{"", []string{"-o", "xml"}, 64, "table, json or yaml"},
		{"", []string{"--devices", "9"}, 64, "9 matches no GPU"},
		{"", []string{"--devices", "\x1b[2J,x"}, 64, "--devices"},
		{"", []string{"--exclude-devices", "0"}, 64, "leaves no GPU"},
		{"", []string{"--root-path", "/nonexistent"}, 64, "--root-path"},
	} {
		out := gpuwatch(t, "h100", c.overlay, c.args...)
		assert.Equal(t, output{stderr: out.stderr, status: c.status}, out)
		assert.Regexp(t, `^gpuwatch: [^\n\x1b]*`+regexp.QuoteMeta(c.says)+`[^\n\x1b]*\n$`, out.stderr)
	}
}

func TestGpuwatchShowsOneWorkloadAndNoEscapeCode(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	exe := filepath.Join(root, "proc/4101/exe")
	require.NoError(t, os.Remove(exe))
	require.NoError(t, os.Symlink("/bin/\x1b]0;owned\a\x1b[2J\u009b31m\r\n", exe))
	out := gpuwatch(t, "h100x8", "", "--root-path", root, "--workload", "7312", "--devices", "0000:2a:00.0,0").stdout
	assert.Contains(t, out, "owned")
	assert.NotRegexp(t, "[\x1b\a\r\u009b]", out)
	assert.Regexp(t, `slurm_job 7312 \(train\) +0-1 `, out)
	assert.NotContains(t, out, "transcode")
}

func TestDoctorTellsHealthyFromSickFromNoDriver(t *testing.T) {
	for _, c := range []struct {
		scenario, overlay string
		status            int
		says              []string
	}{
		{"h100x8", "", 0, []string{`"Power","status":"ok","call_seconds":[0-9]`, `"Fan0","status":"unsupported"`, `"SMActivity","status":"ok"`}},
		{"h100", "", 0, []string{`"DefaultPowerLimit","status":"ok","call_seconds":[0-9]`}},
		{"driver-470", "", 0, []string{`"TemperatureMargin","status":"missing","call_seconds":null,"fix":"Upgrade`}},
		{"h100-mig", "[gpu 0]\nfault.nvmlDeviceGetMemoryInfo* = NO_PERMISSION", 0, []string{`"MemoryUsed","status":"forbidden"[^}]*NVIDIA_MIG_MONITOR_DEVICES`}},
		{"h100", "[gpu 0]\nfault.nvmlDeviceGetPowerUsage = delay 0.1", 0, []string{`"Power","status":"ok","call_seconds":(0\.[1-9]|[1-9]\.[0-9]+})`}},
		{"h100x8", "[gpu 3]\nfault.* = GPU_IS_LOST", 1, []string{`"outcome":"sick_gpu"`, `"name":"lost"`}},
		{"h100x8", "[gpu 3]\nfault.nvmlDeviceGetPowerUsage = hang", 1, []string{`"name":"unresponsive"`, `"Power","status":"unanswered"`}},
		{"h100", "[gpu 0]\nremapped.failed = 1", 1, []string{`"action":"replace_gpu"`}},
		{"h100", "[driver]\nfault.nvmlInit* = LIB_RM_VERSION_MISMATCH", 2, []string{`"outcome":"no_driver"`, `version_mismatch[^}]*"fix":"The library`}},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			t.Parallel()
			out := gpuwatch(t, c.scenario, c.overlay, "doctor", "-o", "json")
			assert.Equal(t, c.status, out.status)
			var compact bytes.Buffer
			require.NoError(t, json.Compact(&compact, []byte(out.stdout)))
			for _, pattern := range c.says {
				assert.True(t, regexp.MustCompile(pattern).Match(compact.Bytes()), pattern)
			}
			assert.NotRegexp(t, "165000|python|ffmpeg", out.stdout, "no serial number or process name")
		})
	}
}

func TestDoctorFindsALostGPUThatIsNamedByUUID(t *testing.T) {
	out := gpuwatch(t, "h100x8", "[gpu 1]\nfault.* = GPU_IS_LOST", "doctor", "--devices", "GPU-51a08100-0000-4000-8000-000000000001")
	assert.Equal(t, 1, out.status)
	assert.Contains(t, out.stdout, "GPU 1: FAILED")
}
