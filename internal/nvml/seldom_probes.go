//go:build linux && cgo

package nvml

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// seldomProbe is a call for one reading that hardly ever changes.
type seldomProbe struct {
	probe
	// every is the time between calls while the reading is 0, and whileFaulty while it is not.
	every, whileFaulty time.Duration
	// neededFor has readings which, while above 0, have the call made in every collection.
	neededFor device.Set
}

const seldomPeriod = time.Minute

// seldomProbes is the table of the readings that are Seldom.
var seldomProbes = []seldomProbe{
	{probe: scalar(device.MemoryUnrepairable, ratio, "nvmlDeviceGetUnrepairableMemoryFlag_v1", unrepairable), every: seldomPeriod},
	{probe: scalar(device.RepairPending, ratio, "nvmlDeviceGetRepairStatus", repairPending), every: seldomPeriod},
	{probe: scalar(device.SRAMThresholdExceeded, ratio, "nvmlDeviceGetSramEccErrorStatus", sramThresholdExceeded), every: seldomPeriod},
	{probe: scalar(device.BanksWithoutSpares, unitless, "nvmlDeviceGetRowRemapperHistogram", banksWithoutSpares), every: seldomPeriod},
	// A count from the past is no fault by itself.
	{
		probe: scalar(device.LifetimeSRAMUncorrected, unitless, "nvmlDeviceGetMemoryErrorCounter", lifetimeSRAMUncorrected),
		every: time.Hour, whileFaulty: time.Hour, neededFor: device.SetOf(device.SRAMUncorrected),
	},
	// This reads the flash memory, which is slow. DCGM too asks once an hour.
	{probe: scalar(device.InfoROMCorrupt, ratio, "nvmlDeviceValidateInforom", infoROMCorrupt), every: time.Hour, whileFaulty: 5 * time.Minute},
}

// seldomCall is when one of seldomProbes was last called, and how that went.
type seldomCall struct {
	at     time.Time
	fault  device.Fault
	faulty bool
}

// readSeldomProbes makes every call in a GPU's first collection. From then on it makes one in a collection, the most
// overdue, besides those that a fault calls for.
func (d *handle) readSeldomProbes(now time.Time) {
	if d.seldom == nil {
		d.seldom = make([]seldomCall, len(seldomProbes))
	}
	next, longest := -1, time.Duration(-1)
	for i := range seldomProbes {
		p, last := &seldomProbes[i], &d.seldom[i]
		if !d.read.want.Meets(p.readings) {
			continue
		}
		wait := p.every
		if last.faulty {
			wait = p.whileFaulty
		}
		// A call that has been given up costs nothing, and gives the reading its fault.
		givenUp := d.givenUp(p.symbol, len(probes)+i)
		if last.at.IsZero() || wait == 0 || givenUp || d.anyAboveZero(p.neededFor) {
			d.readSeldom(i, now)
		} else if overdue := now.Sub(last.at) - wait; overdue > longest {
			next, longest = i, overdue
		}
	}
	if next >= 0 {
		d.readSeldom(next, now)
	}
	// A call that failed leaves its reading unknown until the next, which must not look like a 0 that is not due.
	for i := range seldomProbes {
		if wanted, fault := d.read.want.And(seldomProbes[i].readings), d.seldom[i].fault; !wanted.Empty() && fault != device.NoFault {
			d.read.out.Fail(wanted, fault)
		}
	}
}

func (d *handle) readSeldom(i int, now time.Time) {
	p, last := &seldomProbes[i], &d.seldom[i]
	last.at, last.fault = now, d.call(p.symbol, len(probes)+i, func() nvml.Return {
		defer d.read.out.Time(p.readings, time.Now())
		return p.read(d)
	})
	if d.read.out.Present().Meets(p.readings) {
		last.faulty = d.anyAboveZero(p.readings)
	} else if last.fault == device.NoFault {
		last.fault = device.Rejected
	}
	if d.lost() {
		last.at = time.Time{} // it is asked as soon as the GPU is back
	}
}

func (d *handle) anyAboveZero(readings device.Set) bool {
	for r := range readings.All {
		if value, _ := d.read.out.Get(r); value > 0 {
			return true
		}
	}
	return false
}

func unrepairable(nv nvml.Device) (uint32, nvml.Return) {
	status, ret := nv.GetUnrepairableMemoryFlag_v1()
	return status.BUnrepairableMemory, ret
}

func repairPending(nv nvml.Device) (uint32, nvml.Return) {
	status, ret := nv.GetRepairStatus()
	return status.BChannelRepairPending | status.BTpcRepairPending, ret
}

// sramThresholdExceeded needs root. The counters serve without it, so a refusal is nothing to warn of.
func sramThresholdExceeded(nv nvml.Device) (uint32, nvml.Return) {
	status, ret := nv.GetSramEccErrorStatus()
	if ret == nvml.ERROR_NO_PERMISSION {
		ret = nvml.ERROR_NOT_SUPPORTED
	}
	return status.BThresholdExceeded, ret
}

func banksWithoutSpares(nv nvml.Device) (uint32, nvml.Return) {
	banks, ret := nv.GetRowRemapperHistogram()
	return banks.None, ret
}

func lifetimeSRAMUncorrected(nv nvml.Device) (uint64, nvml.Return) {
	return nv.GetMemoryErrorCounter(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC, nvml.MEMORY_LOCATION_SRAM)
}

func infoROMCorrupt(nv nvml.Device) (uint32, nvml.Return) {
	ret := nv.ValidateInforom()
	if ret == nvml.ERROR_CORRUPTED_INFOROM {
		return 1, nvml.SUCCESS
	}
	return 0, ret
}
