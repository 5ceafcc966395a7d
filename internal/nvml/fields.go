//go:build linux && cgo

package nvml

import (
	"encoding/binary"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// field is a reading that comes in a GetFieldValues batch. Of the fields
// for one reading, the first that gives a value is kept and the others are dropped,
// since a counter would leap from one to another.
type field struct {
	reading device.Reading
	unit    unit
	id      uint32
	scope   scope
}

type scope uint8

const (
	wholeGPU scope = iota
	eachLink       // asked of every NVLink, and summed
	// linkTotal is an older sum over the NVLinks. From Hopper on it answers 0 whatever the count (DataDog/datadog-agent#55966).
	linkTotal
)

var fields = []field{
	{device.ECCCorrected, tally, nvml.FI_DEV_ECC_SBE_VOL_TOTAL, wholeGPU},
	{device.ECCUncorrected, tally, nvml.FI_DEV_ECC_DBE_VOL_TOTAL, wholeGPU},
	{device.LifetimeECCCorrected, tally, nvml.FI_DEV_ECC_SBE_AGG_TOTAL, wholeGPU},
	{device.LifetimeECCUncorrected, tally, nvml.FI_DEV_ECC_DBE_AGG_TOTAL, wholeGPU},
	{device.L1Corrected, tally, nvml.FI_DEV_ECC_SBE_VOL_L1, wholeGPU},
	{device.L1Uncorrected, tally, nvml.FI_DEV_ECC_DBE_VOL_L1, wholeGPU},
	{device.L2Corrected, tally, nvml.FI_DEV_ECC_SBE_VOL_L2, wholeGPU},
	{device.L2Uncorrected, tally, nvml.FI_DEV_ECC_DBE_VOL_L2, wholeGPU},
	{device.DRAMCorrected, tally, nvml.FI_DEV_ECC_SBE_VOL_DEV, wholeGPU},
	{device.DRAMUncorrected, tally, nvml.FI_DEV_ECC_DBE_VOL_DEV, wholeGPU},
	{device.PagesRetiredCorrected, tally, nvml.FI_DEV_RETIRED_SBE, wholeGPU},
	{device.PagesRetiredUncorrected, tally, nvml.FI_DEV_RETIRED_DBE, wholeGPU},
	{device.RowsRemappedCorrected, tally, nvml.FI_DEV_REMAPPED_COR, wholeGPU},
	{device.RowsRemappedUncorrected, tally, nvml.FI_DEV_REMAPPED_UNC, wholeGPU},
	{device.RetirementPending, ratio, nvml.FI_DEV_RETIRED_PENDING, wholeGPU},
	{device.RemapPending, ratio, nvml.FI_DEV_REMAPPED_PENDING, wholeGPU},
	{device.RemapFailed, ratio, nvml.FI_DEV_REMAPPED_FAILURE, wholeGPU},
	{device.RecoveryAction, unit{1, 1, 0, 63}, nvml.FI_DEV_GET_GPU_RECOVERY_ACTION, wholeGPU},

	{device.MemoryTemperature, celsius, nvml.FI_DEV_MEMORY_TEMP, wholeGPU},
	{device.Energy, millijoules, nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, wholeGPU},

	{device.PCIeReplays, tally, nvml.FI_DEV_PCIE_REPLAY_COUNTER, wholeGPU},
	{device.PCIeReplayRollovers, tally, nvml.FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER, wholeGPU},
	{device.PCIeRecoveries, tally, nvml.FI_DEV_PCIE_L0_TO_RECOVERY_COUNTER, wholeGPU},
	{device.PCIeCorrectableErrors, tally, nvml.FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS, wholeGPU},
	{device.PCIeNonFatalErrors, tally, nvml.FI_DEV_PCIE_COUNT_NON_FATAL_ERROR, wholeGPU},
	{device.PCIeFatalErrors, tally, nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR, wholeGPU},

	{device.PowerViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_POWER, wholeGPU},
	{device.ThermalViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_THERMAL, wholeGPU},
	{device.SyncBoostViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_SYNC_BOOST, wholeGPU},
	{device.BoardLimitViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_BOARD_LIMIT, wholeGPU},
	{device.ReliabilityViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_RELIABILITY, wholeGPU},

	// NVLink 5 counts in bytes, and earlier generations in KiB.
	{device.NVLinkTransmitted, tally, nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES, eachLink},
	{device.NVLinkTransmitted, kibibytes, nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, eachLink},
	{device.NVLinkReceived, tally, nvml.FI_DEV_NVLINK_COUNT_RCV_BYTES, eachLink},
	{device.NVLinkReceived, kibibytes, nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX, eachLink},
	{device.NVLinksUp, linkState, nvml.FI_DEV_NVLINK_GET_STATE, eachLink},
	{device.NVLinkReplays, tally, nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, eachLink},
	{device.NVLinkReplays, tally, nvml.FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL, linkTotal},
	{device.NVLinkRecoveries, tally, nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY, eachLink},
	{device.NVLinkRecoveries, tally, nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, eachLink},
	{device.NVLinkRecoveries, tally, nvml.FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL, linkTotal},
	{device.NVLinkCRCErrors, tally, nvml.FI_DEV_NVLINK_ERROR_DL_CRC, eachLink},
	{device.NVLinkCRCErrors, tally, nvml.FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL, linkTotal},
	{device.NVLinkReceiveErrors, tally, nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS, eachLink},
	{device.NVLinkIntegrityErrors, tally, nvml.FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS, eachLink},
	{device.NVLinkSymbolErrors, tally, nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, eachLink},
}

// fieldReadings is what the batch can give.
var fieldReadings = func() device.Set {
	all := linkReadings
	for _, f := range fields {
		all.Add(f.reading)
	}
	return all
}()

// fieldBatch is what one device has shown of the fields.
type fieldBatch struct {
	links      device.Opt[int]
	knownLinks uint64       // a bit for each link that has given its state
	states     []fieldState // one for each of fields
	served     device.Set   // the readings for which a field has been kept
	entries    []nvml.FieldValue
}

type fieldState struct {
	support
	kept bool
	// last holds each link's last count. A link that goes down stops answering,
	// and the sum must not fall and later jump back.
	last []float64
}

// width returns how many entries field i takes in a batch for the wanted readings.
func (d *handle) width(i int, wanted device.Set) int {
	f := &fields[i]
	needed := wanted.Has(f.reading) || f.reading == device.NVLinksUp && wanted.Meets(linkReadings)
	switch {
	case !needed || d.fields.states[i].off != device.NoFault:
		return 0
	case f.scope == eachLink:
		return d.fields.links.Value
	}
	return 1
}

func (d *handle) readFields() {
	if !d.pass.want.Meets(fieldReadings) {
		return
	}
	if d.fields.states == nil {
		d.fields.states = make([]fieldState, len(fields))
	}
	// NVLink fields get a call of their own. On GB200 they have cost the ECC totals beside them (NVIDIA/DCGM#265).
	d.readBatch(fieldReadings.Without(allNVLink))
	d.countLinks()
	d.readBatch(fieldReadings.And(allNVLink))
}

// readBatch asks for the fields of the wanted readings among some, in one call.
func (d *handle) readBatch(some device.Set) {
	wanted, b := d.pass.want.And(some), &d.fields
	if wanted.Empty() {
		return
	}
	defer d.pass.out.Time(wanted, time.Now())
	// Entries go in zeroed, as from every other caller. The driver may skip one that has a return code in it.
	b.entries = b.entries[:0]
	for i, f := range fields {
		for link := range d.width(i, wanted) {
			b.entries = append(b.entries, nvml.FieldValue{FieldId: f.id, ScopeId: uint32(link)})
		}
	}
	if fault := d.fetch(b.entries); fault != device.NoFault {
		d.pass.out.Fail(wanted, fault)
		return
	}
	rest := b.entries
	for i, f := range fields {
		entries := rest[:d.width(i, wanted)]
		rest = rest[len(entries):]
		fault := device.Unsupported
		if b.served.Has(f.reading) && !b.states[i].kept {
			b.states[i].off = device.Unsupported
		} else if len(entries) > 0 {
			fault = d.putField(f, &b.states[i], entries)
		}
		if wanted.Has(f.reading) {
			d.pass.out.Fail(device.SetOf(f.reading), fault)
		}
	}
}

// untouched stands for the result of an entry that the driver did not fill in.
const untouched = nvml.ERROR_NO_DATA

// returnOf returns an entry's result. Drivers leave some entries untouched, which look like a success with the
// value 0 but have no timestamp (DCGM, DcgmCacheManager.cpp).
func returnOf(e *nvml.FieldValue) nvml.Return {
	if e.NvmlReturn == uint32(nvml.SUCCESS) && e.Timestamp == 0 {
		return untouched
	}
	return nvml.Return(e.NvmlReturn)
}

// valueOf returns an entry's value. Every field here is a whole number, but ECC counts and the memory temperature
// have come typed as a double with an integer in it (DCGM, DcgmCacheManager.cpp), which reads as a subnormal.
func valueOf(e *nvml.FieldValue) float64 {
	kind := nvml.ValueType(e.ValueType)
	if kind == nvml.VALUE_TYPE_DOUBLE && binary.NativeEndian.Uint64(e.Value[:]) < 1<<52 {
		kind = nvml.VALUE_TYPE_UNSIGNED_LONG_LONG
	}
	return decode(kind, e.Value)
}

func (d *handle) fetch(entries []nvml.FieldValue) device.Fault {
	if len(entries) == 0 {
		return device.NoFault
	}
	return d.call("nvmlDeviceGetFieldValues", 0, func() nvml.Return { return d.nv.GetFieldValues(entries) })
}

func (d *handle) putField(f field, state *fieldState, entries []nvml.FieldValue) device.Fault {
	if f.reading == device.NVLinksUp {
		return state.noteField(d.putLinks(func(link int) (float64, nvml.Return) {
			return valueOf(&entries[link]), returnOf(&entries[link])
		}))
	}
	if f.scope == linkTotal && !beforeHopper(d.id.Architecture) && valueOf(&entries[0]) == 0 {
		return state.note(nvml.ERROR_NOT_SUPPORTED)
	}
	if state.last == nil {
		state.last = make([]float64, len(entries))
	}
	var (
		best         = returnOf(&entries[0])
		fresh        uint64 // a bit for each entry that gave a value
		fell, wentOn bool
	)
	for i := range entries {
		if ret := returnOf(&entries[i]); ret != nvml.SUCCESS {
			if faultOf(best) == device.Unsupported {
				best = ret
			}
			continue
		}
		best = nvml.SUCCESS
		raw := valueOf(&entries[i])
		if _, ok := f.unit.convert(raw); !ok {
			d.put(f.reading, f.unit, raw) // records why
			continue
		}
		fell, wentOn = fell || raw < state.last[i], wentOn || 0 < state.last[i] && state.last[i] <= raw
		state.last[i] = raw
		fresh |= 1 << i
	}
	if fresh > 0 {
		state.kept = true
		d.fields.served.Add(f.reading)
		sum := 0.0
		for i := range state.last {
			if fell && !wentOn && fresh&(1<<i) == 0 {
				state.last[i] = 0 // the GPU was reset, and a silent link with it
			}
			sum += state.last[i]
		}
		d.put(f.reading, f.unit, sum)
	}
	return state.noteField(best)
}

// noteField is note, but a field that was left untouched is neither a failure nor given up.
func (s *support) noteField(ret nvml.Return) device.Fault {
	if ret == untouched {
		return device.Unsupported
	}
	return s.note(ret)
}
