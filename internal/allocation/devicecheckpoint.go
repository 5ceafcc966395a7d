package allocation

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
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
	// replicas has the number of replicas of each GPU of a resource of NVIDIA's plugin.
	replicas map[string]int
	// sharedOut has the resources of which a container gets a portion.
	sharedOut map[string]bool
}

// entryKey is all that the checkpoint and the pod-resources socket have in common.
type entryKey struct{ container, resource, id string }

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
	sharedByMPSReplicas
	sharedByFlexAI
	sharedInUnknownWay
)

func (c *deviceCheckpoint) find(container, resource, id string) *pluginEntry {
	if c == nil {
		return nil
	}
	return c.entries[entryKey{container, resource, id}]
}

func (c *deviceCheckpoint) isSharedOut(resource string) bool { return c.sharedOut[resource] }

func parseDeviceCheckpoint(text []byte) (*deviceCheckpoint, error) {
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
		return nil, errCheckpointFormat
	}
	c := &deviceCheckpoint{map[entryKey]*pluginEntry{}, map[string]int{}, map[string]bool{}}
	for resource, ids := range file.Data.RegisteredDevices {
		c.replicas[resource] = countReplicas(ids)
	}
	for _, recorded := range file.Data.PodDeviceEntries {
		ids := slices.Concat(slices.Collect(maps.Values(recorded.DeviceIDs))...)
		slices.Sort(ids)
		if ids = slices.Compact(ids); len(ids) == 0 || deviceID(ids[0]) == "" {
			continue
		}
		var response deviceplugin.ContainerAllocateResponse
		if proto.Unmarshal(recorded.AllocResp, &response) != nil || !filepath.IsLocal(recorded.PodUID) {
			return nil, errCheckpointFormat
		}
		entry := &pluginEntry{podUID: device.Text(recorded.PodUID, device.MaxName)}
		if entry.sharing, entry.grants = interpretResponse(&response, ids); entry.sharing != notShared {
			c.sharedOut[recorded.ResourceName] = true
		}
		for _, id := range ids {
			key := entryKey{recorded.ContainerName, recorded.ResourceName, id}
			if _, taken := c.entries[key]; taken {
				c.entries[key] = nil
			} else {
				c.entries[key] = entry
			}
		}
	}
	return c, nil
}

// countReplicas goes by the highest <uuid>::<n>, because unhealthy replicas are not listed.
func countReplicas(ids []string) (count int) {
	for _, id := range ids {
		_, replica, _ := strings.Cut(id, "::")
		if n, err := strconv.ParseUint(replica, 10, 16); err == nil {
			count = max(count, int(n)+1)
		}
	}
	return count
}

// interpretResponse tells the plugins apart by what they put into the container.
func interpretResponse(response *deviceplugin.ContainerAllocateResponse, ids []string) (sharing, []grant) {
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
		return sharedByMPSReplicas, nil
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

// gkeMPSPortion reads the variables of GKE's plugin, whose memory limit is like 0=8192M.
func gkeMPSPortion(variables map[string]string) portion {
	compute := min(parseAmount(variables["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"])/100, 1)
	p := portion{source: device.SourceMPS, compute: compute, computeLimit: compute}
	if limit, found := strings.CutPrefix(variables["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"], "0="); found {
		p.memory = parseAmount(limit)
	}
	return p
}
