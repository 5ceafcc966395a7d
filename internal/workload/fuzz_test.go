package workload

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func FuzzParseCgroups(f *testing.F) {
	for _, forms := range cgroupForms {
		f.Add("0::" + fill(forms[0]))
	}
	f.Fuzz(func(t *testing.T, content string) {
		p := parseCgroups(content)
		require.Contains(t, []int{0, 64}, len(p.containerID))
		require.Contains(t, content, p.containerID)
		require.Contains(t, content, p.job)
		require.True(t, utf8.ValidString(p.unit))
		require.True(t, strings.HasPrefix(p.leaf, p.top))
		name := map[device.WorkloadKind]string{device.WorkloadContainer: p.containerID, device.WorkloadSlurmJob: p.job, device.WorkloadService: p.unit, device.WorkloadUser: "user"}
		require.NotEmpty(t, name[p.kind])
	})
}

func FuzzParseContainerLog(f *testing.F) {
	f.Add("web-0_shop_model-server-" + cid + ".log")
	f.Fuzz(func(t *testing.T, file string) {
		if id, names, ok := parseContainerLog(file); ok {
			require.True(t, strings.HasPrefix(file, names.Pod+"_"+names.Namespace+"_"+names.Container+"-"+id))
		}
	})
}

func requireSane(t *testing.T, q device.Quota) {
	t.Helper()
	if limit, ok := q.MemoryLimit.Get(); ok {
		require.True(t, limit.Value >= 1 && limit.Value < 1<<53, limit.Value)
	}
	if limit, ok := q.ComputeLimit.Get(); ok {
		require.True(t, limit.Value > 0 && limit.Value <= 1, limit.Value)
	}
}

func FuzzParseHAMi(f *testing.F) {
	f.Add([]byte("CUDA_DEVICE_MEMORY_LIMIT_0=3000m\x00CUDA_DEVICE_SM_LIMIT=30\x00NVIDIA_VISIBLE_DEVICES=GPU-0\x00"))
	f.Fuzz(func(t *testing.T, environment []byte) {
		gpu0 := gpuWith(0)
		requireSane(t, parseHAMi(environment).quota(&gpu0))
	})
}

func FuzzParseFlexAI(f *testing.F) {
	f.Add("UsedMem:4096\nUsedCores:30\n")
	f.Fuzz(func(t *testing.T, config string) { requireSane(t, parseFlexAI(config)) })
}

func FuzzDeviceID(f *testing.F) {
	f.Add("GPU-0::3")
	f.Fuzz(func(t *testing.T, id string) {
		require.True(t, strings.HasPrefix(id, deviceID(id)))
		require.NotContains(t, deviceID(id), "::")
	})
}

func FuzzParseStat(f *testing.F) {
	f.Add([]byte("7 (a) b) S 1 1 1 0 -1 0 0 0 0 0 10 20 0 0 20 0 1 0 250 1000 3 0\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		if s, ok := parseStat(line); ok {
			require.Contains(t, string(line), "("+s.comm+")")
			require.True(t, s.cpu >= 0 && s.resident >= 0 && s.parent >= 0)
		}
	})
}
