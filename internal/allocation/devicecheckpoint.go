package allocation

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	deviceplugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// deviceCheckpoint is what the kubelet has recorded of its device plugins' answers about GPUs. The rest of those, which
// may hold secrets, is not kept. The format is that of pkg/kubelet/cm/devicemanager/checkpoint in Kubernetes.
type deviceCheckpoint struct {
	// entries has nil where several pods are recorded with one device, so that there is no telling which has ended.
	entries map[entryKey]*pluginEntry
	// sharedOut has the resources of which some container has a portion.
	sharedOut map[string]bool
}

// entryKey is all that the checkpoint and the pod-resources socket have in common. firstID is the first in sorted order.
type entryKey struct{ container, resource, firstID string }

// pluginEntry is what one plugin gave to one container.
type pluginEntry struct {
	podUID  string
	sharing sharing
	// grants is set for notShared and sharedAsRecorded.
	grants []grant
}

// sharing says where the portion of a pluginEntry is to be found.
type sharing uint8

const (
	notShared sharing = iota // whole devices, or time-sliced ones
	sharedAsRecorded
	sharedByFlexAI
	sharedInUnknownWay
)

func parseDeviceCheckpoint(text []byte) (deviceCheckpoint, error) {
	var file struct {
		Data struct {
			PodDeviceEntries []struct {
				PodUID, ContainerName, ResourceName string
				DeviceIDs                           map[string][]string // by NUMA node
				AllocResp                           []byte
			}
			RegisteredDevices map[string][]string
		}
	}
	if json.Unmarshal(text, &file) != nil || file.Data.RegisteredDevices == nil && file.Data.PodDeviceEntries == nil {
		return deviceCheckpoint{}, errCheckpointFormat
	}
	c := deviceCheckpoint{map[entryKey]*pluginEntry{}, map[string]bool{}}
	for _, recorded := range file.Data.PodDeviceEntries {
		ids := sortedSet(slices.Concat(slices.Collect(maps.Values(recorded.DeviceIDs))...))
		if len(ids) == 0 || deviceID(ids[0]) == "" {
			continue
		}
		var response deviceplugin.ContainerAllocateResponse
		if proto.Unmarshal(recorded.AllocResp, &response) != nil || !filepath.IsLocal(recorded.PodUID) {
			return deviceCheckpoint{}, errCheckpointFormat
		}
		entry := &pluginEntry{podUID: device.Text(recorded.PodUID, device.MaxName)}
		entry.sharing, entry.grants = interpretResponse(&response, ids, file.Data.RegisteredDevices[recorded.ResourceName])
		if entry.sharing != notShared {
			c.sharedOut[recorded.ResourceName] = true
		}
		key := entryKey{recorded.ContainerName, recorded.ResourceName, ids[0]}
		if _, taken := c.entries[key]; taken {
			entry = nil
		}
		c.entries[key] = entry
	}
	return c, nil
}

// interpretResponse tells the plugins apart by what they put into the container. It has ids, of all those on offer.
func interpretResponse(response *deviceplugin.ContainerAllocateResponse, ids, onOffer []string) (sharing, []grant) {
	variables := response.GetEnvs()
	for _, mount := range response.GetMounts() {
		if mount.GetContainerPath() != "/"+flexAIRoot {
			continue
		}
		if mount.GetReadOnly() {
			return sharedByFlexAI, nil
		}
		return sharedInUnknownWay, nil // The container can write its own share.
	}
	switch {
	case isSlot(ids[0]) || variables["CUDA_DEVICE_MEMORY_LIMIT_0"] != "":
		if uuids := injectedUUIDs(response); len(uuids) > 0 {
			return sharedAsRecorded, hamiGrants(variables, uuids)
		}
		return sharedInUnknownWay, nil
	case variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"] != "":
		return sharedAsRecorded, grantsOf(ids, gkeMPSPortion(variables))
	case variables["CUDA_MPS_PIPE_DIRECTORY"] != "" && strings.Contains(ids[0], "::"):
		return sharedAsRecorded, mpsReplicaGrants(ids, countReplicas(onOffer))
	}
	return notShared, grantsOf(ids, portion{})
}

// injectedUUIDs returns a container's devices in their order, from whichever way the plugin asks the runtime for them.
func injectedUUIDs(response *deviceplugin.ContainerAllocateResponse) []string {
	var cdiNames, cdiAnnotations, mounts []string
	for _, cdi := range response.GetCdiDevices() {
		cdiNames = append(cdiNames, cdi.GetName())
	}
	for name, value := range response.GetAnnotations() {
		if strings.Contains(name, "cdi.k8s.io/") {
			cdiAnnotations = append(cdiAnnotations, value)
		}
	}
	for _, mount := range response.GetMounts() {
		if name, found := strings.CutPrefix(mount.GetContainerPath(), "/var/run/nvidia-container-devices/"); found {
			mounts = append(mounts, name)
		}
	}
	for _, list := range [][]string{{response.GetEnvs()["NVIDIA_VISIBLE_DEVICES"]}, cdiNames, cdiAnnotations, mounts} {
		if uuids := uuidsIn(strings.Join(list, ",")); len(uuids) > 0 {
			return uuids
		}
	}
	return nil
}
