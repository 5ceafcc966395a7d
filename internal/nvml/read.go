//go:build linux && cgo

package nvml

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Readings returns every reading that this package has a source for.
func Readings() device.Set {
	all := fieldReadings.Or(gpmReadings).Or(processReadings).Or(migReadings)
	all.Add(device.ProfilingWindow) // it comes with any of gpmReadings
	for _, p := range probes {
		all = all.Or(p.readings)
	}
	for _, p := range indexedProbes {
		all.Add(p.reading)
	}
	for _, p := range seldomProbes {
		all = all.Or(p.readings)
	}
	return all
}

// readState is the state of the present call of Read or Library.GPU.
type readState struct {
	out  *device.ResultWriter
	want device.Set
	// answered and failed count driver calls. An unsupported call is neither.
	answered, failed int
	// forbidden counts those of the failed calls that were refused.
	forbidden  int
	needsReset bool
	// lastCall and lastReturn are of the last call that failed.
	lastCall   string
	lastReturn nvml.Return
}

// Read implements device.Handle.
func (d *handle) Read(want device.Set, out *device.ResultWriter) error {
	out.Fail(want.And(d.excluded), device.Unsupported)
	want = want.Without(d.excluded)
	d.read = readState{out: out, want: want}
	for r := range d.static.Present().And(want).All {
		out.Put(r, d.static.Opt(r).Value)
	}
	d.readFields()
	d.readGPM()
	d.readProbes()
	d.readIndexedProbes()
	d.readSeldomProbes(time.Now())
	d.noteResetRequest()
	// One or two failing calls are faults of those readings. More, with hardly any answer, are a fault of the GPU: the
	// driver answers a few calls, such as that for memory, without asking the GPU.
	answersNothing := d.read.answered == 0 && d.read.failed > 2
	errors := d.read.failed - d.read.forbidden
	answersHardlyAnything := errors >= leastErrors && errors >= 2*d.read.answered
	if d.lost() || answersNothing || answersHardlyAnything {
		return d.fail()
	}
	return nil
}

// leastErrors is more than the calls of a sample, so that only a collection fails a GPU that still answers some.
const leastErrors = 5

// noteResetRequest is for the drivers that lack the field for the recovery action. They ask for a reset through their
// return codes, and withdraw the request by answering again.
func (d *handle) noteResetRequest() {
	switch {
	case !d.read.want.Has(device.RecoveryAction) || d.read.out.Present().Has(device.RecoveryAction):
	case d.read.needsReset:
		d.askedForReset = true
		d.put(device.RecoveryAction, unitless, float64(nvml.GPU_RECOVERY_ACTION_GPU_RESET))
	case d.askedForReset && d.read.failed == d.read.forbidden:
		d.askedForReset = false
		d.put(device.RecoveryAction, unitless, float64(nvml.GPU_RECOVERY_ACTION_NONE))
	}
}

// fail marks the device as a whole as failed, and returns the error of the last call.
func (d *handle) fail() error {
	d.failed = true
	return deviceError(d.read.lastCall, d.read.lastReturn)
}

// put converts a value from the driver's unit and records it, if it is wanted. One that cannot be true becomes a fault.
func (d *handle) put(r device.Reading, u unit, raw float64) {
	if !d.read.want.Has(r) {
		return
	}
	if v, ok := u.convert(raw); ok && d.possible(r, v) {
		d.read.out.Put(r, v)
		d.cacheReading(r, v)
	} else if raw == 0 {
		d.read.out.Fail(device.SetOf(r), device.Unsupported) // 0 is the driver's placeholder for a missing sensor
	} else {
		d.read.out.Fail(device.SetOf(r), device.Rejected)
	}
}
