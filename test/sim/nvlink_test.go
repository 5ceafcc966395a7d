//go:build linux && cgo

package sim_test

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLinkThatIsUpNamesItsOtherEnd(t *testing.T) {
	_, _, device := connect(t, "h100", `[gpu 0]
nvlink.remote = 00000000:05:00.0
nvlink.remote.1 = 00000001:2A:00.0
nvlink.remote_type.1 = 0
nvlink.remote.2 = unsupported
nvlink.remote_type.2 = unsupported
nvlink.state.3 = 0
nvlink.state.4 = 3`)
	for link, want := range map[int]struct {
		ret         nvml.Return
		domain, bus uint32
		kind        nvml.IntNvLinkDeviceType
	}{
		0:  {bus: 5, kind: nvml.NVLINK_DEVICE_TYPE_SWITCH},
		1:  {domain: 1, bus: 0x2A, kind: nvml.NVLINK_DEVICE_TYPE_GPU},
		2:  {ret: nvml.ERROR_NOT_SUPPORTED},
		3:  {ret: nvml.ERROR_NOT_SUPPORTED},
		4:  {bus: 5, kind: nvml.NVLINK_DEVICE_TYPE_SWITCH},
		18: {ret: nvml.ERROR_INVALID_ARGUMENT},
	} {
		pci, ret := device.GetNvLinkRemotePciInfo(link)
		assert.Equal(t, want.ret, ret, link)
		assert.Equal(t, [2]uint32{want.domain, want.bus}, [2]uint32{pci.Domain, pci.Bus}, link)
		kind, ret := device.GetNvLinkRemoteDeviceType(link)
		assert.Equal(t, want.ret, ret, link)
		assert.Equal(t, want.kind, kind, link)
	}
	for link, want := range map[int]nvml.EnableState{3: nvml.FEATURE_DISABLED, 4: nvml.FEATURE_ENABLED} {
		state, ret := device.GetNvLinkState(link)
		require.Equal(t, nvml.SUCCESS, ret)
		assert.Equal(t, want, state, link)
	}
}

func TestBothFabricCallsGiveTheSameFacts(t *testing.T) {
	driver, _, device := connect(t, "gb200", "[gpu 0]\nfabric.status = 3\nfabric.cluster = 00010203-0405-0607-0809-0a0b0c0d0e0f")
	cluster := [16]uint8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	older, ret := device.GetGpuFabricInfo()
	require.Equal(t, nvml.SUCCESS, ret)
	assert.Equal(t, nvml.GpuFabricInfo{ClusterUuid: cluster, Status: 3, CliqueId: 2, State: 3}, older)
	newer, ret := device.GetGpuFabricInfoV().V3()
	require.Equal(t, nvml.SUCCESS, ret)
	assert.Equal(t, []any{older.ClusterUuid, older.Status, older.CliqueId, older.State}, []any{newer.ClusterUuid, newer.Status, newer.CliqueId, newer.State})

	driver.Overlay("[gpu 0]\nfabric.state = unsupported")
	_, ret = device.GetGpuFabricInfo()
	assert.Equal(t, nvml.ERROR_NOT_SUPPORTED, ret)
}
