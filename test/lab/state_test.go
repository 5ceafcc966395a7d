//go:build lab

package lab

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	stateDirectory = "/var/lib/otelcol-gpu"
	verdictsFile   = stateDirectory + "/state/nvidia_gpu/verdicts.json"
)

// requireFailed checks that this GPU is failed and the others are ok, and still so some collections later.
func (c collector) requireFailed(t *testing.T, gpu int) page {
	t.Helper()
	require.True(t, c.awaitGPUs(t).is(gpu, "failed"), "from the first collection")
	p := c.after(t, 1)
	require.True(t, p.is(gpu, "failed"))
	require.Equal(t, 3, p.count("hw_status", "ok"))
	return p
}

// forgetXIDs wraps the kernel log, so that only saved state can know of an XID.
func forgetXIDs(t *testing.T) {
	t.Helper()
	fillKernelLog(t, 1.5)
	require.NotContains(t, kernelLog(t), "NVRM")
}

// requireOnlyVerdictsArePublic checks what another user can read in the state directory.
func requireOnlyVerdictsArePublic(t *testing.T, failedGPU int) {
	t.Helper()
	files := strings.Fields(sh(t, `find $1 -type f ! -name '.*'`, stateDirectory))
	require.Greater(t, len(files), 2)
	// The names are given, so that a directory which she may enter but not list would hide nothing.
	assert.Equal(t, verdictsFile, asAlice(t, `for file in `+strings.Join(files, " ")+`; do ! cat $file >/dev/null 2>&1 || echo $file; done`))
	assert.Regexp(t, uuid(failedGPU)+`[^}]*"failed"`, asAlice(t, "cat "+verdictsFile))
}

// reboot resets the guest, in which the part then begins again.
func reboot(t *testing.T) {
	t.Helper()
	require.False(t, t.Failed(), "the second boot would not know of the failure")
	sh(t, `journalctl --no-pager --output=short-monotonic >/results/journal-before-reboot; touch /rebooted; sync; systemctl reboot --force --force`)
}

func TestState(t *testing.T) {
	if _, err := os.Stat("/rebooted"); err == nil {
		t.Run("a reboot clears a fatal XID", func(t *testing.T) {
			p := service.after(t, 1)
			assert.Equal(t, 4, p.count("hw_status", "ok"))
			assert.NotContains(t, asAlice(t, "cat "+verdictsFile), "failed")
		})
		t.Run("a removal keeps the state, and a purge does not", func(t *testing.T) {
			sh(t, `dpkg --remove otelcol-gpu`)
			assert.FileExists(t, verdictsFile)
			sh(t, `dpkg --purge otelcol-gpu`)
			assert.NoDirExists(t, stateDirectory)
		})
		return
	}

	d := installDriver(t)
	d.run(t, startUnit(t, "train", "--uid=alice"), 1)
	installQuickService(t)
	service.requireBilled(t, 1, "train.service")
	service.requireFatalXID(t, 1, "train.service")

	t.Run("with no saved state a fatal XID comes from the kernel log", func(t *testing.T) {
		restartAfresh(t)
		service.requireFailed(t, 1)
	})

	t.Run("a fatal XID and a bill outlast a restart", func(t *testing.T) {
		forgetXIDs(t)
		bill := func(p page) float64 { return p.sum("nvidia_gpu_workload_gpu_time_seconds_total", "train.service") }
		before := bill(service.await(t, "a bill of 20 s", func(p page) bool { return bill(p) > 20 }))
		sh(t, `systemctl restart otelcol-gpu`)
		assert.Greater(t, bill(service.requireFailed(t, 1)), before)
	})

	t.Run("another user's gpuwatch shows it, and only root clears one", func(t *testing.T) {
		const gpuwatch = "LD_LIBRARY_PATH=" + simulator + " NVML_SIM_SCENARIO=" + simulator + "/scenario.ini gpuwatch "
		logXID(t, 2, 79)
		service.await(t, "a second failed GPU", func(p page) bool { return p.is(2, "failed") })
		assert.Regexp(t, `fatal_xid \(the Collector's`, asAlice(t, "! "+gpuwatch+"doctor 2>&1"))
		for _, command := range []string{"clear 2", "history"} {
			assert.Contains(t, asAlice(t, "! "+gpuwatch+command+" 2>&1"), "only root and the Collector's user may")
		}
		require.True(t, service.after(t, 2).is(2, "failed"))

		sh(t, `gpuwatch clear 2`)
		service.await(t, "the cleared GPU", func(p page) bool { return p.is(2, "ok") })
		assert.Regexp(t, `(?i)clear.*root`, sh(t, `gpuwatch history`))
		// The XID is still in the kernel log, and must not come back from there.
		sh(t, `systemctl restart otelcol-gpu`)
		service.requireFailed(t, 1)
	})

	t.Run("an upgrade keeps it, and opens only the verdicts of a directory that was private", func(t *testing.T) {
		// This is the service as version 0.1.0 left it: the mode 0700, and a queue with no directory_permissions.
		backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable) // so the queue keeps its batches
		}))
		write(t, dropIns+"/earlier.conf", "[Service]\nStateDirectoryMode=0700\n")
		sh(t, `cd /etc/otelcol-gpu; sed -i /directory_permissions/d queue.yaml
			sed -i "s|^#\(OTELCOL_GPU_OPTIONS=.*\)|\1 $1|; s|^#\(OTELCOL_GPU_OTLP_ENDPOINT=\).*|\1$2|" otelcol-gpu.env
			systemctl daemon-reload; systemctl restart otelcol-gpu`, quickly, backend.URL)
		service.awaitGPUs(t)
		require.Equal(t, "700", sh(t, `stat --format=%a $1`, stateDirectory))
		require.FileExists(t, stateDirectory+"/queue/exporter_otlp_http__metrics")

		pid := property(t, "MainPID")
		sh(t, `rm $2/earlier.conf; dpkg --install $1/deb/*.deb`, built, dropIns)
		require.NotEqual(t, pid, property(t, "MainPID"))
		service.requireFailed(t, 1)
		requireOnlyVerdictsArePublic(t, 1)
	})

	t.Run("a damaged queue does not stop the service", func(t *testing.T) {
		sh(t, `systemctl stop otelcol-gpu; truncate --size=16K $1/queue/*metrics; systemctl start otelcol-gpu`, stateDirectory)
		service.requireFailed(t, 1)
		assert.Len(t, linesWith(service.log(t), "A send queue is damaged"), 1)
		requireOnlyVerdictsArePublic(t, 1)
	})

	reboot(t)
}
