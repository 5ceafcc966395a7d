//go:build linux && cgo

package nvml

import (
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// migReadings are the readings that come with the identity of a MIG device.
var migReadings = device.SetOf(device.Share)

// migState is the MIG state of a GPU.
type migState struct {
	// slices is the number of compute slices, which is also the most MIG devices that the GPU can hold.
	slices  int
	devices map[instanceKey]*handle
}

// instanceKey is what must be the same for a MIG device to be the one seen
// before. Handles and instance ids are reused after a reconfiguration.
type instanceKey struct {
	uuid       string
	attributes nvml.DeviceAttributes
}

// migMode reports whether MIG is on. If the driver does not answer, the mode is taken to be unchanged.
func (d *handle) migMode() bool {
	current, ok := query(d, "nvmlDeviceGetMigMode", func() (int, nvml.Return) {
		current, _, ret := d.nv.GetMigMode()
		return current, ret
	})
	if !ok {
		return d.id.Partitioned
	}
	return current == nvml.DEVICE_MIG_ENABLE
}

// Instances implements device.Handle.
func (d *handle) Instances() ([]device.Handle, device.Fault) {
	const mostSlices = 64
	if !d.id.Partitioned {
		return nil, device.NoFault
	}
	if d.mig.slices == 0 {
		if fault := d.call("nvmlDeviceGetMaxMigDeviceCount", 0, func() nvml.Return {
			count, ret := d.nv.GetMaxMigDeviceCount()
			d.mig.slices = min(count, mostSlices)
			return ret
		}); fault != device.NoFault {
			d.mig.slices = 0
			return nil, fault
		}
	}
	var (
		found []*handle
		worst device.Fault
		seen  = map[instanceKey]*handle{}
	)
	for slot := range d.mig.slices {
		key, child, fault := d.instanceAt(slot)
		worst = max(worst, fault)
		if child != nil && seen[key] == nil {
			seen[key] = child
			found = append(found, child)
		}
	}
	for key, child := range d.mig.devices {
		if seen[key] != child {
			child.Close()
		}
	}
	d.mig.devices = seen

	handles := make([]device.Handle, len(found))
	for i, child := range found {
		own := &child.id.Instance
		own.First = !slices.ContainsFunc(found, func(other *handle) bool {
			mig := other.id.Instance
			return mig.GPUInstance == own.GPUInstance && mig.ComputeInstance < own.ComputeInstance
		})
		child.excluded = device.Everything().Without(device.ReadingsOf(&child.id))
		handles[i] = child
	}
	return handles, worst
}

// instanceAt returns the MIG device in a slot. It is nil if the slot is empty, or with a fault if it cannot be read.
func (d *handle) instanceAt(slot int) (instanceKey, *handle, device.Fault) {
	var (
		key instanceKey
		nv  nvml.Device
	)
	fault := d.call("nvmlDeviceGetMigDeviceHandleByIndex", slot, func() nvml.Return {
		found, ret := d.lib.binding.DeviceGetMigDeviceHandleByIndex(d.nv, slot)
		if ret == nvml.SUCCESS {
			key.uuid, ret = found.GetUUID()
		}
		switch ret {
		case nvml.SUCCESS:
			nv = found
		case nvml.ERROR_NOT_FOUND, nvml.ERROR_INVALID_ARGUMENT: // the slot is empty, or its device was destroyed just now
			return nvml.SUCCESS
		}
		return ret
	})
	if key.uuid = cleanText(key.uuid); nv == nil || key.uuid == "" {
		return key, nil, fault
	}
	child := d.lib.newHandle(nv, device.Identity{}, nil)
	key.attributes, _ = query(child, "nvmlDeviceGetAttributes_v2", nv.GetAttributes)
	if known := d.mig.devices[key]; known != nil {
		child, known.nv, known.read = known, nv, readState{}
	} else if !child.placeIn(d, key) {
		return key, nil, device.Failed
	}
	child.readFacts()
	// The rest of the identity is the GPU's. It is copied each time, since the GPU's index and pending facts can change.
	own := child.id
	child.id = d.id
	child.id.Kind, child.id.Partitioned = device.MIG, false
	child.id.UUID, child.id.Name, child.id.Instance = key.uuid, own.Name, own.Instance
	return key, child, device.NoFault
}

var migFacts = []fact{
	factOf("nvmlDeviceGetName", nvml.Device.GetName, func(d *handle, name string) {
		d.id.Name = cleanText(name)
		_, d.id.Instance.Profile, _ = strings.Cut(d.id.Name, " MIG ")
	}),
}

// placeIn makes a new handle a MIG device of a GPU. It fails if the driver does not give the instance ids, without which
// the memory of a GPU instance could be counted twice.
func (d *handle) placeIn(gpu *handle, key instanceKey) bool {
	gpuInstance, hasGPUInstance := query(d, "nvmlDeviceGetGpuInstanceId", d.nv.GetGpuInstanceId)
	computeInstance, hasComputeInstance := query(d, "nvmlDeviceGetComputeInstanceId", d.nv.GetComputeInstanceId)
	if !hasGPUInstance || !hasComputeInstance {
		return false
	}
	d.parent, d.pendingFacts = gpu, pending(migFacts)
	d.id.Instance = device.Instance{GPUInstance: gpuInstance, ComputeInstance: computeInstance}
	instanceSlices, ownSlices := int(key.attributes.GpuInstanceSliceCount), int(key.attributes.ComputeInstanceSliceCount)
	if 0 < ownSlices && ownSlices <= instanceSlices && instanceSlices <= gpu.mig.slices {
		d.id.Instance.InstanceShare = float64(instanceSlices) / float64(gpu.mig.slices)
		d.static.Put(device.Share, float64(ownSlices)/float64(gpu.mig.slices))
	}
	return true
}
