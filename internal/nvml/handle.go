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

	// pendingFacts has the parts of the identity that are still to be asked for.
	pendingFacts []pendingFact
	// guest is true for a vGPU in a virtual machine.
	guest bool
	// gpuCount is how many GPUs the driver had when it was last confirmed which GPU nv stands for.
	gpuCount int32
	// failed is true once the device as a whole has failed. Library.GPU then replaces the handle.
	failed bool
	// askedForReset is true while the return codes have asked for a reset, and no read has said that they stopped.
	askedForReset bool
	// excluded has the readings that make no sense for this device, whatever the driver would answer.
	excluded device.Set
	calls    map[callKey]*callSupport

	// static has the readings that cannot change, which are read only once.
	static device.Readings
	// These are the last values that the driver gave, in bytes and watts, or 0. Other readings are checked against them.
	memoryTotal, memoryReserved uint64
	powerLimit                  float64

	read readState

	// The rest is the state and the buffers of each source of readings.
	fields         fieldBatch
	linkEnds       linkEnds
	seldom         []seldomCall
	gpm            gpm
	mig            migState
	activity       activity
	cgroups        map[string]cgroupLimit
	eventTypes     device.Opt[uint64]
	processEntries []nvml.ProcessInfo
	samples        []device.Sample
}

func (l *Library) newHandle(nv nvml.Device, id device.Identity, facts []fact) *handle {
	return &handle{
		lib: l, nv: nv, id: id, pendingFacts: pending(facts), gpuCount: l.gpuCount.Load(),
		calls: map[callKey]*callSupport{}, gpm: gpm{totals: map[device.Reading]float64{}},
	}
}

// GPU implements device.Driver.
func (l *Library) GPU(index int, known device.Handle) (device.Handle, error) {
	nv, ret := l.binding.DeviceGetHandleByIndex(index)
	l.progress[index].Add(1)
	if ret != nvml.SUCCESS {
		return nil, deviceError("nvmlDeviceGetHandleByIndex", ret)
	}
	uuid, ret := nv.GetUUID()
	l.progress[index].Add(1)
	if uuid = cleanText(uuid); ret != nvml.SUCCESS || uuid == "" {
		return nil, deviceError("nvmlDeviceGetUUID", ret)
	}
	old, _ := known.(*handle)
	var d *handle
	if old != nil && old.stillNames(nv, uuid) {
		d = old.reopen()
	} else {
		d = l.open(nv, device.Identity{UUID: uuid, Index: index}, old)
	}
	if d.lost() {
		return nil, d.fail()
	}
	d.id.Index, d.id.DriverVersion = index, l.driverVersion()
	if old != nil && old != d {
		old.Close()
	}
	return d, nil
}

// stillNames reports whether this is the handle of the GPU that the driver has just given, and begins a new readState.
// Two GPUs can give the same UUID, and when one is removed the driver may give its nv to the other. So after the number
// of GPUs has changed, the bus id is compared too.
func (d *handle) stillNames(nv nvml.Device, uuid string) bool {
	d.read = readState{}
	if d.nv != nv || d.id.UUID != uuid {
		return false
	}
	if count := d.lib.gpuCount.Load(); count != d.gpuCount {
		pci, answered := query(d, pciInfoSymbol, nv.GetPciInfo)
		if !answered {
			return true // it is asked again in the next collection
		}
		if !d.fingerprint().mayBe(fingerprint{uuid: uuid, busID: busID(pci)}) {
			return false
		}
		d.gpuCount = count
	}
	return true
}

// reopen returns the handle to go on with for the same GPU. After a failure or a change of MIG mode that is a new one,
// since the GPU may then support other calls. It keeps the identity, in case a fact cannot be read again.
func (d *handle) reopen() *handle {
	next := d
	if partitioned := d.migMode(); d.failed || partitioned != d.id.Partitioned {
		next = d.lib.newHandle(d.nv, d.id, gpuFacts)
		next.id.Partitioned, next.guest, next.gpuCount = partitioned, d.guest, d.gpuCount
		next.inherit(d)
	}
	next.identifyGPU()
	return next
}

// open returns a new handle for nv. The driver may have given a known GPU a new nv, so the handle inherits from old, which
// may be nil, if both the UUID and the bus id show that it is the same GPU.
func (l *Library) open(nv nvml.Device, id device.Identity, old *handle) *handle {
	d := l.newHandle(nv, id, gpuFacts)
	d.id.Partitioned = d.migMode()
	d.identifyGPU()
	if old != nil && old.fingerprint().is(d.fingerprint()) {
		d.inherit(old)
	}
	return d
}

// inherit takes over the totals of an old handle of the same GPU and, in the same MIG mode, what that found to work. What
// seemed unsupported is asked for again, since a failing GPU also gives that answer.
func (d *handle) inherit(old *handle) {
	d.gpm.totals, d.askedForReset = old.gpm.totals, old.askedForReset
	d.seldom = old.seldom
	if old.id.Partitioned != d.id.Partitioned {
		return
	}
	d.memoryTotal, d.memoryReserved = old.memoryTotal, old.memoryReserved
	for key, s := range old.calls {
		if s.succeeded {
			d.calls[key] = s
		}
	}
	d.fields, d.linkEnds = old.fields, old.linkEnds
	d.fields.links.OK, d.fields.c2cLinks.OK = d.fields.links.Value > 0, d.fields.c2cLinks.Value > 0
	for i := range d.fields.states {
		d.fields.states[i].unavailable = device.NoFault
	}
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
