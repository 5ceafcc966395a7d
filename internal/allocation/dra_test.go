package allocation

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation/kubelettest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func claimingPod(name string, claims ...kubelettest.Claim) testPod {
	return testPod{Name: name, Claims: claims}
}

func TestClaimNamesAGPUByItsMinorNumberAndMonitoringHoldsNothing(t *testing.T) {
	common := kubelettest.Claim{Name: "common", Device: "gpu-0"}
	exporter := claimingPod("exporter", kubelettest.Claim{Name: "common", Device: "gpu-0", Admin: true})
	exporter.Namespace = "gpu-operator"
	n := newKubeNode(t, claimingPod("a", common), claimingPod("b", common), exporter,
		claimingPod("dcgm", kubelettest.Claim{Name: "watch", Device: "gpu-1", Admin: true}),
		claimingPod("vm", kubelettest.Claim{Name: "vm", Device: "gpu-vfio-2"}))
	assert.Equal(t, holders{"a": "whole", "b": "whole"}, n.holders(7))
	for gpu := range 7 {
		assert.Empty(t, n.holders(gpu))
	}
	assert.Equal(t, HasNoDevice, n.standing("dcgm"))
	assert.Equal(t, HasNoDevice, n.standing("vm"))
	assert.Empty(t, n.warnings.All())
	for _, prepared := range n.records.claims.checkpoint.content["gpu-0"] {
		assert.NotContains(t, fmt.Sprint(*prepared), kubelettest.Secret)
	}
}

func TestClaimOnAMIGDeviceIsFoundByItsUUID(t *testing.T) {
	const uuid = "MIG-51a01100-0000-4000-8000-000000000001"
	n := newKubeNode(t, claimingPod("p", kubelettest.Claim{Name: "c", Device: "gpu-7-mig-1g10gb-19-0", MIG: uuid}),
		claimingPod("unnamed", kubelettest.Claim{Name: "d", Device: "gpu-7-mig-1g10gb-19-1"}))
	mig := device.Device{Identity: device.Identity{Kind: device.MIG, UUID: uuid, Minor: device.Some(7)}}
	assert.Equal(t, holders{"p": "whole"}, n.holdersOf(&mig))
	assert.Empty(t, n.holders(0), "the GPU that it is a part of")
	assert.Equal(t, Unresolved, n.standing("unnamed"))
}

// Before its release 25.12 the driver did not record the names of claims.
const olderDRACheckpoint = `{"checksum": 1, "v1": {"preparedClaims": {
	"1": {"status": {"allocation": {"devices": {"results": [{"driver": "gpu.nvidia.com", "device": "gpu-7"}]}},
		"reservedFor": [{"resource": "pods", "name": "train"}]}},
	"2": {"status": {"allocation": {"devices": {"results": [{"driver": "gpu.nvidia.com", "device": "gpu-7", "adminAccess": true}]}},
		"reservedFor": [{"resource": "pods", "name": "dcgm"}]}},
	"3": {"status": {"allocation": {"devices": {"results": [{"driver": "gpu.nvidia.com", "device": "gpu-6-mig-19-0-1"}]}}},
		"preparedDevices": [{"devices": [{"mig": {"info": {"uuid": "MIG-1"}, "device": {"deviceName": "gpu-6-mig-19-0-1"}}}]}]}}}}`

func TestOlderDriversClaimsAreToldApartByTheirPods(t *testing.T) {
	pod := func(name, dev string) testPod { return claimingPod(name, kubelettest.Claim{Name: name, Device: dev}) }
	n := newKubeNode(t, pod("train", "gpu-7"), pod("dcgm", "gpu-7"), pod("later", "gpu-7"), pod("small", "gpu-6-mig-19-0-1"))
	n.Write(kubelettest.DRACheckpoint, []byte(olderDRACheckpoint))
	assert.Equal(t, holders{"train": "whole"}, n.holders(0))
	assert.Equal(t, holders{"small": "whole"}, n.holdersOf(&device.Device{Identity: device.Identity{Kind: device.MIG, UUID: "MIG-1"}}))
	assert.Equal(t, HasNoDevice, n.standing("dcgm"))
	assert.Equal(t, Unresolved, n.standing("later"), "it may have either claim")
}

func TestClaimThatIsStillBeingPreparedIsNotHeld(t *testing.T) {
	n := newKubeNode(t, claimingPod("p", kubelettest.Claim{Name: "c", Device: "gpu-7"}))
	n.Write(kubelettest.DRACheckpoint, []byte(`{"v2": {"preparedClaims": {"1": {"checkpointState": "PrepareStarted", "name": "c", "namespace": "ml",
		"status": {"allocation": {"devices": {"results": [{"driver": "gpu.nvidia.com", "device": "gpu-7"}]}}}}}}}`))
	assert.Empty(t, n.holders(0))
	assert.Empty(t, n.warnings.All())
}

func FuzzParseDRACheckpoint(f *testing.F) {
	n := newKubeNode(f, claimingPod("p", kubelettest.Claim{Name: "c", Device: "gpu-0"}, kubelettest.Claim{Name: "d", Device: "m", MIG: "MIG-1"}))
	seed, err := os.ReadFile(n.Path(kubelettest.DRACheckpoint))
	require.NoError(f, err)
	f.Add(seed)
	f.Add([]byte(olderDRACheckpoint))
	f.Fuzz(func(t *testing.T, text []byte) {
		recorded, err := parseDRACheckpoint(text)
		if err != nil {
			require.Same(t, errCheckpointFormat, err, "any other error can quote the file")
		}
		for _, claims := range recorded {
			for _, prepared := range claims {
				require.Regexp(t, `^$|^nvidia[0-9]+$|^MIG-`, prepared.device)
			}
		}
	})
}
