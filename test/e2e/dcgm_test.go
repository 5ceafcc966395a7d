//go:build deploy

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// dcgmNode runs the compat config under a Prometheus, with PID 4101 in the pod ml/first and 4102 in ml/second.
func dcgmNode(t *testing.T, scenario, overlay string) (*prometheus, *sim.Driver) {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	require.NoError(t, os.MkdirAll(filepath.Join(root, "var/log/containers"), 0o750))
	for i, pod := range []string{"first", "second"} {
		id := strings.Repeat(fmt.Sprint(i+1), 64)
		require.NoError(t, os.WriteFile(filepath.Join(root, fmt.Sprintf("proc/%d/cgroup", 4101+i)), []byte("0::/kubepods/"+id+"\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(root, "var/log/containers", pod+"_ml_main-"+id+".log"), nil, 0o600))
	}
	d, address := simulated(t, scenario), "127.0.0.1:"+sim.FreePorts(t, 1)[0]
	d.machine.Overlay(overlay)
	c := start(t, launch{
		files: []string{"../../deploy/dcgm-compat.yaml"},
		configs: []string{
			d.config, fmt.Sprintf("receivers: {nvidia_gpu: {collection_interval: 1s, timeout: 20s, root_path: %q}}", root),
			"exporters: {prometheus/dcgm: {metric_expiration: 1h}}", // so that only a flagged end removes a series
		},
		env: append(d.env, "OTELCOL_GPU_DCGM_ADDRESS="+address, "OTELCOL_GPU_HOST_NAME=node-1"),
	})
	c.metricsURL = "http://" + address + "/metrics"
	return startPrometheus(t, scraping(c)), d.machine
}

func TestDeployDCGMQueriesGiveTheTrueValues(t *testing.T) {
	t.Parallel()
	const figures = "[gpu 0]\nutilization.encoder = 29\nutilization.decoder = 57\nremapped.corrected = 3\nremapped.uncorrected = 4\n" +
		"field.138 = counter(0, 1e6)\nfield.139 = counter(0, 2e6)\nfield.75 = counter(0, 5e8)\nclock.reasons = 0x20\n"
	without := func(pids string) string { return figures + "[process " + pids + " on 0]\nremove = true\n" }
	p, machine := dcgmNode(t, "h100", without("4102-4103"))
	p.await("DCGM_FI_PROF_GR_ENGINE_ACTIVE", 1)

	const filter = `{instance=~".+", gpu=~"0"}`
	for query, want := range map[string]float64{
		// Grafana dashboard 12239
		"DCGM_FI_DEV_GPU_TEMP" + filter: 59, "avg(DCGM_FI_DEV_GPU_TEMP" + filter + ")": 59,
		"DCGM_FI_DEV_POWER_USAGE" + filter: 629.45, "sum(DCGM_FI_DEV_POWER_USAGE" + filter + ")": 629.45,
		"DCGM_FI_DEV_SM_CLOCK" + filter + " * 1000000": 1980e6, "DCGM_FI_DEV_GPU_UTIL" + filter: 100,
		"DCGM_FI_DEV_FB_USED" + filter: 19818, "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE" + filter: 0.6,
		// OpenCost
		`avg(avg_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE{container!=""}[1h])) by (container, pod, namespace, uid)`:                 1,
		`max(max_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE{container!=""}[1h])) by (container, pod, namespace, uid)`:                 1,
		`avg(avg_over_time(DCGM_FI_DEV_DEC_UTIL{container!=""}[1h])) by (container, pod, namespace, device, modelName, UUID, uid)`: 57,
		"DCGM_FI_PROF_SM_ACTIVE": 0.98, "DCGM_FI_PROF_SM_OCCUPANCY": 0.25, "DCGM_FI_DEV_CLOCKS_EVENT_REASONS": 0x20,
		"DCGM_FI_DEV_POWER_VIOLATION + DCGM_FI_DEV_SYNC_BOOST_VIOLATION + DCGM_FI_DEV_BOARD_LIMIT_VIOLATION": 0,
		// The other defaults
		"DCGM_FI_DEV_MEM_CLOCK": 2619, "DCGM_FI_DEV_MEMORY_TEMP": 55, "DCGM_FI_DEV_PCIE_REPLAY_COUNTER": 9, "DCGM_FI_DEV_MEM_COPY_UTIL": 11,
		"DCGM_FI_DEV_ENC_UTIL": 29, "DCGM_FI_DEV_FB_FREE": 81559 - 479 - 19818, "DCGM_FI_DEV_FB_RESERVED": 479, "DCGM_FI_DEV_XID_ERRORS": 0,
		"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS": 3, "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS": 4, "DCGM_FI_DEV_ROW_REMAP_FAILURE": 0,
		"DCGM_FI_PROF_DRAM_ACTIVE": 0.11, "DCGM_FI_PROF_PCIE_TX_BYTES": 3 << 20, "DCGM_FI_PROF_PCIE_RX_BYTES": 6 << 20,
	} {
		assert.InDelta(t, want, p.await(query, 1)[0].value, 1e-6, query)
	}
	p.await("count_over_time(DCGM_FI_PROF_NVLINK_TX_BYTES[1h]) > 8", 1)
	for query, want := range map[string]float64{
		"avg_over_time(DCGM_FI_PROF_NVLINK_TX_BYTES[1h])": 18 * 1e6 * 1024, "avg_over_time(DCGM_FI_PROF_NVLINK_RX_BYTES[1h])": 18 * 2e6 * 1024,
		"avg_over_time(DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL[1h])": 18 * 3e6 / 1000,
		"deriv(DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION[1h])":       629450, "deriv(DCGM_FI_DEV_THERMAL_VIOLATION[1h])": 5e8,
	} {
		assert.InEpsilon(t, want, p.await(query, 1)[0].value, 0.2, query)
	}
	labels := p.await("DCGM_FI_DEV_GPU_TEMP", 1)[0].labels
	delete(labels, "instance")
	assert.Equal(t, map[string]string{
		"__name__": "DCGM_FI_DEV_GPU_TEMP", "job": "gpu", "gpu": "0", "UUID": "GPU-51a00100-0000-4000-8000-000000000000", "pci_bus_id": "00000000:00:09.0",
		"device": "nvidia0", "modelName": "Simulated H100 80GB HBM3", "hostname": "node-1", "Hostname": "node-1", "DCGM_FI_DRIVER_VERSION": "590.48.01",
		"namespace": "ml", "pod": "first", "container": "main",
	}, labels)
	const all, series = `{__name__=~"DCGM_.*"}`, 24 + 9
	p.await(all, series)

	machine.Overlay(without("4103") + "[gpu 0]\nxid.a = 31")
	p.await(`{__name__=~"DCGM_.*", pod!=""}`, 0) // shared by two pods
	assert.Equal(t, "a kernel touched memory that is not mapped", p.await(`DCGM_FI_DEV_XID_ERRORS{err_code="31"} == 31`, 1)[0].labels["err_msg"])
	machine.Overlay(without("4101") + "[process 4103 on 0]\nremove = true")
	p.await(`{__name__=~"DCGM_.*", pod="second"}`, series)
	p.await(all, series)
}

func TestDeployDCGMCountsNothingTwiceUnderMIG(t *testing.T) {
	t.Parallel()
	p, _ := dcgmNode(t, "h100-mig", "")
	active := map[string]float64{}
	for _, s := range p.await("DCGM_FI_PROF_GR_ENGINE_ACTIVE", 4) {
		assert.Equal(t, "GPU-51a01100-0000-4000-8000-000000000000", s.labels["UUID"])
		active[s.labels["GPU_I_ID"]+" "+s.labels["GPU_I_PROFILE"]] = s.value
	}
	assert.Equal(t, map[string]float64{"2 3g.40gb": 1, "3 2g.20gb": 0, "9 1g.10gb": 0, "10 1g.10gb": 0}, active)
	assert.InDelta(t, 11091+17+9+9, p.await("sum(DCGM_FI_DEV_FB_USED)", 1)[0].value, 0)
	assert.InDelta(t, 432.21, p.await("sum(DCGM_FI_DEV_POWER_USAGE)", 1)[0].value, 1e-6)
	assert.Empty(t, p.query("DCGM_FI_DEV_GPU_UTIL"))
}

func TestDeployDCGMHasOnlyNVLinkProfilingBeforeHopper(t *testing.T) {
	t.Parallel()
	p, _ := dcgmNode(t, "a100", "")
	p.await(`{__name__=~"DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL|DCGM_FI_PROF_NVLINK_.X_BYTES"}`, 3)
	assert.Empty(t, p.query(`{__name__=~"DCGM_FI_PROF_.*", __name__!~"DCGM_FI_PROF_NVLINK_.X_BYTES"}`))
}

func TestDeployDCGMServesPCIeTrafficOnlyWhileGPMAnswers(t *testing.T) {
	t.Parallel()
	const pcie, refused = `{__name__=~"DCGM_FI_PROF_PCIE_.*"}`, "[gpu 0]\nfault.nvmlGpmSampleGet = NO_PERMISSION"
	p, machine := dcgmNode(t, "h100", refused)
	p.await("count_over_time(DCGM_FI_DEV_POWER_USAGE[1h]) > 2", 1)
	assert.Empty(t, p.query(pcie))
	machine.Overlay("")
	p.await(pcie, 2)
	machine.Overlay("[gpu 0]\ngpm.20 = nan")
	assert.Equal(t, "DCGM_FI_PROF_PCIE_RX_BYTES", p.await(pcie, 1)[0].labels["__name__"])
	machine.Overlay(refused)
	p.await(pcie, 0)
}
