//go:build deploy

package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	packageName    = "otelcol-gpu"
	packageSource  = "../.."
	packageConfigs = "/etc/otelcol-gpu"
	packageState   = "/var/lib/otelcol-gpu"
	packageUnit    = "/usr/lib/systemd/system/otelcol-gpu.service"
	packageAddOns  = "/usr/share/otelcol-gpu/add-ons"
)

var packagePaths = []string{"/usr/bin/otelcol-gpu", "/usr/bin/gpuwatch", packageConfigs, packageState, packageUnit, packageAddOns}

func TestDeployPackageUnitHidesNothingThatIsCollected(t *testing.T) {
	unit := packageReadUnit(t, packageSource+"/deploy/package/otelcol-gpu.service")
	for _, key := range []string{"AmbientCapabilities", "CapabilityBoundingSet"} {
		assert.Equal(t, "CAP_SYSLOG", unit[key], key)
	}
	for _, key := range []string{
		"PrivateDevices", "DevicePolicy", "DeviceAllow", "ProtectClock", "ProtectKernelLogs",
		"ProtectProc", "ProcSubset", "PrivateUsers", "PrivatePIDs",
	} {
		assert.NotContains(t, unit, key)
	}
	assert.Equal(t, "yes", unit["ProtectControlGroups"], "private and strict hide the host's cgroups")
	assert.Equal(t, "always", unit["Restart"])
	assert.Equal(t, "0755", unit["StateDirectoryMode"], "every user reads the verdicts")
	assert.Equal(t, "yes", unit["RuntimeDirectoryPreserve"])
}

func TestDeployPackageArchiveNeverSimulates(t *testing.T) {
	dir := t.TempDir()
	packageRun(t, dir, "tar", "-xf", packageBuild(t, "tar"), "--strip-components=1")
	configs, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	for _, file := range append(configs, filepath.Join(dir, "otelcol-gpu.service"), filepath.Join(dir, "otelcol-gpu.env")) {
		assert.NotRegexp(t, "library_path|LD_LIBRARY_PATH|NVML_SIM", readFile(t, file), file)
	}

	assert.FileExists(t, filepath.Join(dir, "add-ons/process-details.conf"))
	assert.FileExists(t, filepath.Join(dir, "npd/gpuwatch.json"))
	_, err = exec.LookPath(filepath.Join(dir, "slurm/health-check"))
	require.NoError(t, err)

	cmd := exec.Command(filepath.Join(dir, "otelcol-gpu"), "--config", "config.yaml")
	cmd.Dir = dir
	packageRequireNoDriver(t, cmd)
}

func TestDeployPackageInstalledDeb(t *testing.T) {
	packageInstall(t)
	unit := packageReadUnit(t, packageUnit)

	t.Run("systemd accepts the unit", func(t *testing.T) {
		if _, err := exec.LookPath("systemd-analyze"); err != nil {
			t.Skip(err)
		}
		assert.NotContains(t, packageRun(t, "/", "systemd-analyze", "verify", packageUnit), packageName)
	})

	t.Run("the add-ons that remedies name are there", func(t *testing.T) {
		for name, capabilities := range map[string]string{"process-details": "CAP_SYS_PTRACE CAP_DAC_READ_SEARCH", "kubelet": "CAP_DAC_OVERRIDE"} {
			assert.Equal(t, map[string]string{"AmbientCapabilities": capabilities, "CapabilityBoundingSet": capabilities},
				packageReadUnit(t, packageAddOns+"/"+name+".conf"))
			assert.Contains(t, proc.DetailsRemedy("/")+allocation.KubeletRemedy, "add-on "+name)
		}
	})

	t.Run("the node checks are there", func(t *testing.T) {
		_, err := exec.LookPath("/usr/share/otelcol-gpu/slurm/health-check")
		require.NoError(t, err)
		assert.Contains(t, readFile(t, "/usr/share/otelcol-gpu/npd/gpuwatch.json"), `"`+packagePaths[1]+`"`)
	})

	t.Run("a misspelt key fails each command and is not retried", func(t *testing.T) {
		options := "--config=" + packageConfigs + "/config.yaml --set=receivers.nvidia_gpu.hostname=a"
		// systemd goes no further than the first command of a reload that fails.
		reload := regexp.MustCompile(`(?m)^ExecReload=(.*)$`).FindStringSubmatch(readFile(t, packageUnit))[1]
		for command, status := range map[string]string{unit["ExecStart"]: unit["RestartPreventExitStatus"], unit["ExecStartPost"]: "1", reload: "1"} {
			c := spawnCollector(t, packageCommand(t, unit, command, options))
			assert.Equal(t, status, strconv.Itoa(c.wait()), command)
			assert.Contains(t, c.log(), "invalid keys: hostname")
		}
	})

	t.Run("no driver", func(t *testing.T) {
		packageRequireNoDriver(t, packageService(t, unit, ""))
	})

	t.Run("simulated driver", func(t *testing.T) {
		cmd := packageService(t, unit, "", packageDriver(t)...)
		c := spawnCollector(t, cmd)
		packageAwaitGPUs(c)
		assert.Regexp(t, `(?m)^Uid:\s+`+strconv.Itoa(int(cmd.SysProcAttr.Credential.Uid))+`\s`,
			readFile(t, "/proc/"+strconv.Itoa(cmd.Process.Pid)+"/status"))
		c.stop()
	})

	t.Run("the environment file's OTLP example", func(t *testing.T) {
		example := regexp.MustCompile(`(?m)^#OTELCOL_GPU_OPTIONS=(.*)$`).
			FindStringSubmatch(readFile(t, strings.TrimPrefix(unit["EnvironmentFile"], "-")))
		require.NotNil(t, example)
		s := newSink(t)
		cmd := packageService(t, unit, example[1], append(packageDriver(t), "OTELCOL_GPU_OTLP_ENDPOINT="+s.httpURL)...)
		state, owner := filepath.Join("/var/lib", unit["StateDirectory"]), cmd.SysProcAttr.Credential
		require.Equal(t, packageState, state)
		require.NoError(t, os.Mkdir(state, 0o700))
		require.NoError(t, os.Chown(state, int(owner.Uid), int(owner.Gid)))

		c := spawnCollector(t, cmd)
		c.batchWith(s, "a GPU", named("nvidia.gpu.info"))
		c.stop()
		assert.DirExists(t, filepath.Join(state, "queue"))
	})
}

func packageRun(t *testing.T, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s:\n%s", cmd, out)
	return string(out)
}

// packageBuild packs bin/ as make dist packs the release binaries.
func packageBuild(t *testing.T, format string) string {
	t.Helper()
	dir := t.TempDir()
	packageRun(t, packageSource, "deploy/package/pack.sh", "0.0.1", runtime.GOARCH, "bin", dir, format)
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	return files[0]
}

// packageTraces lists what this machine has of an installation.
func packageTraces() (traces []string) {
	for _, path := range packagePaths {
		if _, err := os.Lstat(path); err == nil {
			traces = append(traces, path)
		}
	}
	if _, err := user.Lookup(packageName); err == nil {
		traces = append(traces, "its user")
	}
	if _, err := user.LookupGroup(packageName); err == nil {
		traces = append(traces, "its group")
	}
	if exec.Command("dpkg-query", "--status", packageName).Run() == nil {
		traces = append(traces, "dpkg's record")
	}
	return traces
}

// packageInstall installs the deb on this machine until the test ends.
func packageInstall(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("dpkg"); err != nil || os.Geteuid() != 0 {
		t.Skip("installing the deb needs dpkg and root")
	}
	if traces := packageTraces(); traces != nil {
		t.Skipf("%s is already installed: %q", packageName, traces)
	}
	deb := packageBuild(t, "deb")
	t.Cleanup(func() {
		packageRun(t, "/", "dpkg", "--purge", packageName)
		assert.Empty(t, packageTraces(), "left by the purge")
	})
	packageRun(t, "/", "dpkg", "--install", deb)
}

// packageReadUnit returns the last value of each key.
func packageReadUnit(t *testing.T, path string) map[string]string {
	t.Helper()
	unit := map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^(\w+)=(.*)$`).FindAllStringSubmatch(strings.ReplaceAll(readFile(t, path), "\\\n", ""), -1) {
		if line[1] == "Environment" {
			line[2] = strings.TrimSpace(unit[line[1]] + " " + line[2]) // These lines add up.
		}
		unit[line[1]] = line[2]
	}
	return unit
}

// packageService is the unit's command as the unit's user, with no capabilities. Empty options mean the unit's own.
func packageService(t *testing.T, unit map[string]string, options string, env ...string) *exec.Cmd {
	t.Helper()
	return packageCommand(t, unit, unit["ExecStart"], options, env...)
}

// packageCommand runs a command line of the unit through a shell, which quotes and expands as systemd does but for $$.
func packageCommand(t *testing.T, unit map[string]string, line, options string, env ...string) *exec.Cmd {
	t.Helper()
	if options != "" {
		env = append(env, "OTELCOL_GPU_OPTIONS="+options)
	}
	account, err := user.Lookup(unit["User"])
	require.NoError(t, err)
	uid, err := strconv.ParseUint(account.Uid, 10, 32)
	require.NoError(t, err)
	require.NotZero(t, uid)
	gid, err := strconv.ParseUint(account.Gid, 10, 32)
	require.NoError(t, err)

	cmd := exec.Command("sh", "-c", "exec "+strings.ReplaceAll(line, "$$", "$"))
	cmd.Dir, cmd.Env = "/", append(strings.Fields(unit["Environment"]), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	return cmd
}

// packageDriver returns the environment in which the loader finds eight simulated H100s, whoever the user is.
func packageDriver(t *testing.T) []string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(sim.Testdata("scenarios"))))
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Dir(sim.Library(t)))))
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, 0o755)
	}))
	return []string{"LD_LIBRARY_PATH=" + dir, "NVML_SIM_SCENARIO=" + filepath.Join(dir, "h100x8.ini")}
}

func packageAwaitGPUs(c *collector) {
	c.t.Helper()
	c.until("the power of eight GPUs", func() bool { return strings.Count(c.get(c.metricsURL), "\nhw_power_watts{") == 8 })
}

func packageRequireNoDriver(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	skipWithRealDriver(t)
	c := spawnCollector(t, cmd)
	noLibrary := regexp.MustCompile(`(?m)^nvidia_gpu_driver_status\{.*nvidia_gpu_driver_state="no_library".*\} 1\b`)
	var page string
	c.until("the state no_library", func() bool {
		page = c.get(c.metricsURL)
		return noLibrary.MatchString(page)
	})
	assert.NotContains(t, page, "hw_id=")
	c.stop()
}
