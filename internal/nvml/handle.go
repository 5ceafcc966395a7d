//go:build linux && cgo

package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// handle implements device.Handle for a GPU or a MIG device, and holds what has been learned about it.
type handle struct {
	lib *Library
	nv  nvml.Device
	id  device.Identity
	// parent is the GPU of a MIG device.
	parent *handle

	// settled is false while a passing failure has left part of the identity out.
	settled  bool
	attempts int
	// failed is true once the device as a whole has failed. Library.GPU then replaces the handle.
	failed bool
	// excluded has the readings that make no sense for this device, whatever the driver would answer.
	excluded device.Set
	calls    map[callKey]*callSupport

	// static has the readings that cannot change, which are read only once.
	static device.Readings
	// These are the last values that the driver gave, in bytes and watts, or 0. Other readings are checked against them.
	memoryTotal, memoryReserved uint64
	powerLimit                  float64

	read readState

	// Each of the following belongs to the file that declares its type, or reads into it.
	fields         fieldBatch
	linkEnds       linkEnds
	gpm            gpm
	mig            migState
	activity       activity
	cgroups        map[string]cgroupLimit
	eventTypes     device.Opt[uint64]
	processEntries []nvml.ProcessInfo
	samples        []device.Sample
}

// identifyAttempts stops asking for a fact that always fails, as a serial does with a corrupt InfoROM.
const identifyAttempts = 5

func (l *Library) newHandle(nv nvml.Device, id device.Identity) *handle {
	return &handle{lib: l, nv: nv, id: id, calls: map[callKey]*callSupport{}, gpm: gpm{totals: map[device.Reading]float64{}}}
}

// GPU implements device.Driver.
func (l *Library) GPU(index int, known device.Handle) (device.Handle, error) {
	nv, ret := l.binding.DeviceGetHandleByIndex(index)
	if ret != nvml.SUCCESS {
		return nil, deviceError("nvmlDeviceGetHandleByIndex", ret)
	}
	uuid, ret := nv.GetUUID()
	if uuid = cleanText(uuid); ret != nvml.SUCCESS || uuid == "" {
		return nil, deviceError("nvmlDeviceGetUUID", ret)
	}
	old, _ := known.(*handle)
	d := old
	if d == nil || d.id.UUID != uuid {
		d = l.newHandle(nv, device.Identity{UUID: uuid, Index: index, DriverVersion: l.version})
	}
	d.read = readState{}
	partitioned := d.migMode()
	if d.attempts > 0 && (d.failed || d.nv != nv || d.id.Partitioned != partitioned) {
		d = l.newHandle(nv, d.id)
		d.gpm.totals = old.gpm.totals
		if old.id.Partitioned == partitioned {
			d.inherit(old)
		}
	}
	d.nv, d.id.Partitioned = nv, partitioned
	d.settle(d.identify)
	if d.lost() {
		return nil, d.fail()
	}
	if old != nil && old != d {
		old.Close()
	}
	return d, nil
}

// inherit takes over what the old handle of the same GPU found to work. What seemed unsupported is asked for again,
// since a failing GPU also gives that answer.
func (d *handle) inherit(old *handle) {
	d.memoryTotal, d.memoryReserved = old.memoryTotal, old.memoryReserved
	for key, s := range old.calls {
		if s.succeeded {
			d.calls[key] = s
		}
	}
	d.fields, d.linkEnds = old.fields, old.linkEnds
	d.fields.links.OK = d.fields.links.Value > 0
	for i := range d.fields.states {
		d.fields.states[i].unavailable = device.NoFault
	}
}

// settle runs identify until it has met no passing failure, or has been tried enough.
func (d *handle) settle(identify func()) {
	if d.settled || d.attempts == identifyAttempts {
		return
	}
	d.attempts++
	failed := d.read.failed
	identify()
	d.settled = d.read.failed == failed || d.read.lastReturn == nvml.ERROR_NO_PERMISSION
}

// Close implements device.Handle.
func (d *handle) Close() {
	d.freeGPMSamples()
	for _, child := range d.mig.devices {
		child.Close()
	}
}

// Identity implements device.Handle.
func (d *handle) Identity() device.Identity { return d.id }
