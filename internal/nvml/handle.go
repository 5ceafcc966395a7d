//go:build linux && cgo

package nvml

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// handle is a GPU or a MIG device, with what has been learned about it.
type handle struct {
	lib *Library
	nv  nvml.Device
	id  device.Identity

	// settled is false while a passing failure has left part of the identity out.
	settled  bool
	attempts int
	broken   bool
	// never holds the readings that make no sense for this device, whatever the driver answers.
	never device.Set

	calls  map[callKey]*support
	static device.Readings
	// total and reserved are the last memory sizes given, or 0.
	total, reserved uint64
	// powerLimit is the last one given, or 0.
	powerLimit     float64
	eventTypes     device.Opt[uint64]
	fields         fieldBatch
	ends           linkEnds
	processEntries []nvml.ProcessInfo
	activity       activity
	gpm            gpm
	cgroups        map[string]cgroupLimit
	samples        []device.Sample
	parent         *handle // of a MIG device
	mig            partitions
	pass           pass
}

// identifyAttempts stops asking for a fact that always fails, as a serial does with a corrupt InfoROM.
const identifyAttempts = 5

// callKey tells calls apart: one symbol can serve several readings.
type callKey struct {
	symbol string
	part   int
}

// pass is the state of one Read.
type pass struct {
	out              *device.ResultWriter
	want             device.Set
	answered, failed int
	needsReset       bool
	lastCall         string
	lastReturn       nvml.Return
}

func (l *Library) newHandle(nv nvml.Device, id device.Identity) *handle {
	return &handle{lib: l, nv: nv, id: id, calls: map[callKey]*support{}, gpm: gpm{totals: map[device.Reading]float64{}}}
}

// GPU implements device.Driver.
func (l *Library) GPU(index int, known device.Handle) (device.Handle, error) {
	nv, ret := l.binding.DeviceGetHandleByIndex(index)
	if ret != nvml.SUCCESS {
		return nil, deviceError("nvmlDeviceGetHandleByIndex", ret)
	}
	uuid, ret := nv.GetUUID()
	if uuid = text(uuid); ret != nvml.SUCCESS || uuid == "" {
		return nil, deviceError("nvmlDeviceGetUUID", ret)
	}
	old, _ := known.(*handle)
	d := old
	if d == nil || d.id.UUID != uuid {
		d = l.newHandle(nv, device.Identity{UUID: uuid, Index: index, DriverVersion: l.version})
	}
	d.pass = pass{}
	partitioned := d.migMode()
	if d.attempts > 0 && (d.broken || d.nv != nv || d.id.Partitioned != partitioned) {
		d = l.newHandle(nv, d.id)
		d.gpm.totals = old.gpm.totals
		if old.id.Partitioned == partitioned {
			d.inherit(old)
		}
	}
	d.nv, d.id.Partitioned = nv, partitioned
	d.settle(d.identify)
	if d.lost() {
		d.broken = true
		return nil, deviceError(d.pass.lastCall, d.pass.lastReturn)
	}
	if old != nil && old != d {
		old.Close()
	}
	return d, nil
}

// inherit keeps what a GPU has shown that it has, through a failure. What it seemed to lack is asked for again.
func (d *handle) inherit(old *handle) {
	d.total, d.reserved = old.total, old.reserved
	for key, s := range old.calls {
		if s.worked {
			d.calls[key] = s
		}
	}
	d.fields, d.ends = old.fields, old.ends
	d.fields.links.OK = d.fields.links.Value > 0
	for i := range d.fields.states {
		d.fields.states[i].off = device.NoFault
	}
}

// settle runs identify until it has met no passing failure, or has been tried enough.
func (d *handle) settle(identify func()) {
	if d.settled || d.attempts == identifyAttempts {
		return
	}
	d.attempts++
	failed := d.pass.failed
	identify()
	d.settled = d.pass.failed == failed || d.pass.lastReturn == nvml.ERROR_NO_PERMISSION
}

// Close implements device.Handle.
func (d *handle) Close() {
	d.freeGPMSamples()
	for _, child := range d.mig.devices {
		child.Close()
	}
}

func (d *handle) Identity() device.Identity { return d.id }

// call makes one driver call, unless the symbol is missing, the call is known
// to be unsupported or the GPU has just been found lost.
func (d *handle) call(symbol string, part int, f func() nvml.Return) device.Fault {
	s := d.calls[callKey{symbol, part}]
	if s == nil {
		s = &support{}
		d.calls[callKey{symbol, part}] = s
		if !d.lib.binding.Exports(symbol) {
			s.off = device.Missing
		}
	}
	if s.off != device.NoFault {
		return s.off
	}
	if d.lost() {
		return device.Failed
	}
	ret := f()
	fault := s.note(ret)
	switch fault {
	case device.NoFault:
		d.pass.answered++
	case device.Failed, device.Forbidden:
		d.pass.failed++
		d.pass.needsReset = d.pass.needsReset || ret == nvml.ERROR_RESET_REQUIRED
		d.pass.lastCall, d.pass.lastReturn = symbol, ret
	}
	return fault
}

// ask is call for a getter with one result.
func ask[T any](d *handle, symbol string, get func() (T, nvml.Return)) (value T, ok bool) {
	ok = d.call(symbol, 0, func() (ret nvml.Return) {
		value, ret = get()
		return ret
	}) == device.NoFault
	return value, ok
}

func (d *handle) lost() bool { return d.pass.lastReturn == nvml.ERROR_GPU_IS_LOST }

// put records a value in the driver's unit, if it is wanted and can be true.
func (d *handle) put(r device.Reading, u unit, raw float64) {
	if !d.pass.want.Has(r) {
		return
	}
	if v, ok := u.convert(raw); ok && d.possible(r, v) {
		d.pass.out.Put(r, v)
		d.remember(r, v)
	} else if raw == 0 {
		d.pass.out.Fail(device.SetOf(r), device.Unsupported) // a placeholder
	} else {
		d.pass.out.Fail(device.SetOf(r), device.Rejected)
	}
}

// Read implements device.Handle.
func (d *handle) Read(want device.Set, out *device.ResultWriter) error {
	out.Fail(want.And(d.never), device.Unsupported)
	want = want.Without(d.never)
	d.pass = pass{out: out, want: want}
	for r := range d.static.Present().And(want).All {
		out.Put(r, d.static.Opt(r).Value)
	}
	d.readFields()
	d.readGPM()
	want = d.pass.want
	if d.parent != nil {
		want.Remove(device.Utilization) // only GPM has it
	}
	todo := want.Without(out.Present())
	for i := range probes {
		p := &probes[i]
		if !todo.Meets(p.gives) {
			continue
		}
		if fault := d.call(p.symbol, i, func() nvml.Return {
			defer out.Time(p.gives.And(todo), time.Now())
			return p.read(d)
		}); fault != device.NoFault {
			out.Fail(p.gives.And(want), fault)
		}
		todo = want.Without(out.Present())
	}
	d.readFans()
	if d.pass.needsReset && !out.Present().Has(device.RecoveryAction) {
		d.put(device.RecoveryAction, tally, float64(nvml.GPU_RECOVERY_ACTION_GPU_RESET))
	}
	// One or two failing calls are bad readings. More, with no answer at all, is a bad GPU.
	if d.lost() || d.pass.answered == 0 && d.pass.failed > 2 {
		d.broken = true
		return deviceError(d.pass.lastCall, d.pass.lastReturn)
	}
	return nil
}
