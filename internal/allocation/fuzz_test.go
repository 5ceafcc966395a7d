package allocation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func FuzzParseContainerLog(f *testing.F) {
	f.Add("web-0_shop_model-server-" + strings.Repeat("3f", 32) + ".log")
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
		gpu0 := device.Device{Identity: device.Identity{Key: "GPU-0", UUID: "GPU-0"}}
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
