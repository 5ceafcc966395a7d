//go:build linux && cgo

package nvml

import (
	"encoding/binary"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// field is a source of a reading in a GetFieldValues batch. If a reading has several, the first that gives a value is
// used from then on, because a counter would jump if it were taken now from one field and now from another.
type field struct {
	reading device.Reading
	unit    unit
	id      uint32
	scope   scope
}

// scope says what part of the GPU a field is about.
type scope uint8

const (
	wholeGPU    scope = iota
	eachLink          // asked of every NVLink, and summed unless the reading has an index
	eachC2CLink       // asked of every chip-to-chip link, and summed
	// linkTotal is the driver's own sum over the NVLinks. From Hopper on it is 0 whatever the count
	// (DataDog/datadog-agent#55966).
	linkTotal
)

// fields is the table of readings that come in a batch.
var fields = []field{
	{device.ECCCorrected, unitless, nvml.FI_DEV_ECC_SBE_VOL_TOTAL, wholeGPU},
	{device.ECCUncorrected, unitless, nvml.FI_DEV_ECC_DBE_VOL_TOTAL, wholeGPU},
	{device.LifetimeECCCorrected, unitless, nvml.FI_DEV_ECC_SBE_AGG_TOTAL, wholeGPU},
	{device.LifetimeECCUncorrected, unitless, nvml.FI_DEV_ECC_DBE_AGG_TOTAL, wholeGPU},
	{device.L1Corrected, unitless, nvml.FI_DEV_ECC_SBE_VOL_L1, wholeGPU},
	{device.L1Uncorrected, unitless, nvml.FI_DEV_ECC_DBE_VOL_L1, wholeGPU},
	{device.L2Corrected, unitless, nvml.FI_DEV_ECC_SBE_VOL_L2, wholeGPU},
	{device.L2Uncorrected, unitless, nvml.FI_DEV_ECC_DBE_VOL_L2, wholeGPU},
	{device.DRAMCorrected, unitless, nvml.FI_DEV_ECC_SBE_VOL_DEV, wholeGPU},
	{device.DRAMUncorrected, unitless, nvml.FI_DEV_ECC_DBE_VOL_DEV, wholeGPU},
	{device.PagesRetiredCorrected, unitless, nvml.FI_DEV_RETIRED_SBE, wholeGPU},
	{device.PagesRetiredUncorrected, unitless, nvml.FI_DEV_RETIRED_DBE, wholeGPU},
	{device.RowsRemappedCorrected, unitless, nvml.FI_DEV_REMAPPED_COR, wholeGPU},
	{device.RowsRemappedUncorrected, unitless, nvml.FI_DEV_REMAPPED_UNC, wholeGPU},
	{device.RetirementPending, ratio, nvml.FI_DEV_RETIRED_PENDING, wholeGPU},
	{device.RemapPending, ratio, nvml.FI_DEV_REMAPPED_PENDING, wholeGPU},
	{device.RemapFailed, ratio, nvml.FI_DEV_REMAPPED_FAILURE, wholeGPU},
	{device.RecoveryAction, recoveryCode, nvml.FI_DEV_GET_GPU_RECOVERY_ACTION, wholeGPU},

	{device.MemoryTemperature, celsius, nvml.FI_DEV_MEMORY_TEMP, wholeGPU},
	{device.Energy, millijoules, nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, wholeGPU},

	{device.PCIeReplays, unitless, nvml.FI_DEV_PCIE_REPLAY_COUNTER, wholeGPU},
	{device.PCIeReplayRollovers, unitless, nvml.FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER, wholeGPU},
	{device.PCIeRecoveries, unitless, nvml.FI_DEV_PCIE_L0_TO_RECOVERY_COUNTER, wholeGPU},
	{device.PCIeCorrectableErrors, unitless, nvml.FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS, wholeGPU},
	{device.PCIeNonFatalErrors, unitless, nvml.FI_DEV_PCIE_COUNT_NON_FATAL_ERROR, wholeGPU},
	{device.PCIeFatalErrors, unitless, nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR, wholeGPU},

	{device.PowerViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_POWER, wholeGPU},
	{device.ThermalViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_THERMAL, wholeGPU},
	{device.SyncBoostViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_SYNC_BOOST, wholeGPU},
	{device.BoardLimitViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_BOARD_LIMIT, wholeGPU},
	{device.ReliabilityViolation, nanoseconds, nvml.FI_DEV_PERF_POLICY_RELIABILITY, wholeGPU},

	// NVLink 5 counts in bytes, and earlier generations in KiB.
	{device.NVLinkTransmitted, unitless, nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES, eachLink},
	{device.NVLinkTransmitted, kibibytes, nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, eachLink},
	{device.NVLinkReceived, unitless, nvml.FI_DEV_NVLINK_COUNT_RCV_BYTES, eachLink},
	{device.NVLinkReceived, kibibytes, nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX, eachLink},
	{device.NVLinksUp, linkState, nvml.FI_DEV_NVLINK_GET_STATE, eachLink},
	{device.NVLinkReplays, unitless, nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, eachLink},
	{device.NVLinkReplays, unitless, nvml.FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL, linkTotal},
	{device.NVLinkRecoveries, unitless, nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY, eachLink},
	{device.NVLinkRecoveries, unitless, nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, eachLink},
	{device.NVLinkRecoveries, unitless, nvml.FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL, linkTotal},
	{device.NVLinkCRCErrors, unitless, nvml.FI_DEV_NVLINK_ERROR_DL_CRC, eachLink},
	{device.NVLinkCRCErrors, unitless, nvml.FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL, linkTotal},
	{device.NVLinkReceiveErrors, unitless, nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS, eachLink},
	{device.NVLinkIntegrityErrors, unitless, nvml.FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS, eachLink},
	{device.NVLinkSymbolErrors, unitless, nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS, eachLink},
	{device.LinkFailedRecoveries, unitless, nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS, eachLink},
	{device.LinkEffectiveErrors, unitless, nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS, eachLink},
	{device.LinkMalformedPackets, unitless, nvml.FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS, eachLink},
	{device.LinkOverruns, unitless, nvml.FI_DEV_NVLINK_COUNT_BUFFER_OVERRUN_ERRORS, eachLink},
	{device.LinkRemoteErrors, unitless, nvml.FI_DEV_NVLINK_COUNT_RCV_REMOTE_ERRORS, eachLink},
	{device.LinkGeneralErrors, unitless, nvml.FI_DEV_NVLINK_COUNT_RCV_GENERAL_ERRORS, eachLink},
	{device.LinkEffectiveBER, ratio, nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, eachLink},
	{device.LinkSymbolBER, ratio, nvml.FI_DEV_NVLINK_COUNT_SYMBOL_BER, eachLink},

	{device.C2CCRCErrors, unitless, nvml.FI_DEV_C2C_LINK_ERROR_INTR, eachC2CLink},
	{device.C2CReplays, unitless, nvml.FI_DEV_C2C_LINK_ERROR_REPLAY, eachC2CLink},
	{device.C2CBackToBackReplays, unitless, nvml.FI_DEV_C2C_LINK_ERROR_REPLAY_B2B, eachC2CLink},
}

// byLink has, for a sum over the NVLinks, the reading that has its terms.
var byLink = map[device.Reading]device.Reading{
	device.NVLinkTransmitted:     device.LinkTransmitted,
	device.NVLinkReceived:        device.LinkReceived,
	device.NVLinkReplays:         device.LinkReplays,
	device.NVLinkRecoveries:      device.LinkRecoveries,
	device.NVLinkCRCErrors:       device.LinkCRCErrors,
	device.NVLinkReceiveErrors:   device.LinkReceiveErrors,
	device.NVLinkIntegrityErrors: device.LinkIntegrityErrors,
	device.NVLinkSymbolErrors:    device.LinkSymbolErrors,
}

// fieldGives has, for each row of fields, the readings that its entries are for.
var fieldGives = func() (all []device.Set) {
	for _, f := range fields {
		gives := device.SetOf(f.reading)
		if terms, isSum := byLink[f.reading]; isSum && f.scope == eachLink {
			gives.Add(terms)
		} else if f.reading == device.NVLinksUp {
			gives = linkReadings
		}
		all = append(all, gives)
	}
	return all
}()

// fieldReadings is what the batch can give.
var fieldReadings = func() (all device.Set) {
	for _, gives := range fieldGives {
		all = all.Or(gives)
	}
	return all
}()

// fieldBatch is what has been learned about the fields of one device.
type fieldBatch struct {
	// links is the number of NVLinks and c2cLinks that of chip-to-chip links, once the driver has given it.
	links, c2cLinks device.Opt[int]
	// knownLinks has a bit for each link that has ever given its state.
	knownLinks uint64
	// wereUp has a bit for each link that has ever been up. It is absent until a read has given the states.
	wereUp device.Opt[uint64]
	// states has one element for each row of fields.
	states []fieldState
	// haveField has the readings for which a field has been chosen.
	haveField device.Set
	// entries is the buffer for the call.
	entries []nvml.FieldValue
}

type fieldState struct {
	callSupport
	// chosen is true for the field that its reading is taken from.
	chosen bool
	// last holds each link's last count. A link that goes down stops answering, and the sum must not fall and later
	// jump back.
	last []float64
}

// entryCount returns how many entries row i of fields takes in a batch for the wanted readings.
func (d *handle) entryCount(i int, wanted device.Set) int {
	switch {
	case !wanted.Meets(fieldGives[i]) || d.fields.states[i].unavailable != device.NoFault:
		return 0
	case fields[i].scope == eachLink:
		return d.fields.links.Value
	case fields[i].scope == eachC2CLink:
		return d.fields.c2cLinks.Value
	}
	return 1
}

func (d *handle) readFields() {
	if !d.read.want.Meets(fieldReadings) {
		return
	}
	if d.fields.states == nil {
		d.fields.states = make([]fieldState, len(fields))
	}
	// NVLink fields get a call of their own. On GB200, ECC totals in the same call go unanswered (NVIDIA/DCGM#265).
	d.readBatch(fieldReadings.Without(allNVLink.Or(allC2C)))
	d.countLinks(&d.fields.links, nvml.FI_DEV_NVLINK_LINK_COUNT, allNVLink)
	d.readBatch(fieldReadings.And(allNVLink))
	d.retryFieldsOfNewLinks()
	d.countLinks(&d.fields.c2cLinks, nvml.FI_DEV_C2C_LINK_COUNT, allC2C)
	d.readBatch(allC2C)
}

// readBatch makes one call for the fields of those readings of a group that are wanted.
func (d *handle) readBatch(group device.Set) {
	wanted, b := d.read.want.And(group), &d.fields
	if wanted.Empty() {
		return
	}
	defer d.read.out.Time(wanted, time.Now())
	// The entries are passed zeroed, as NVIDIA's own tools do. The driver may skip one that has a return code in it.
	b.entries = b.entries[:0]
	for i, f := range fields {
		for link := range d.entryCount(i, wanted) {
			b.entries = append(b.entries, nvml.FieldValue{FieldId: f.id, ScopeId: uint32(link)})
		}
	}
	if fault := d.getFieldValues(b.entries); fault != device.NoFault {
		d.read.out.Fail(wanted, fault)
		return
	}
	rest := b.entries
	for i, f := range fields {
		entries := rest[:d.entryCount(i, wanted)]
		rest = rest[len(entries):]
		fault := device.Unsupported
		if b.haveField.Has(f.reading) && !b.states[i].chosen {
			b.states[i].unavailable = device.Unsupported
		} else if len(entries) > 0 {
			fault = d.putField(f, &b.states[i], entries)
		}
		if gives := wanted.And(fieldGives[i]); fault != device.NoFault && !gives.Empty() {
			d.read.out.Fail(gives, fault)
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
	return decodeValue(kind, e.Value)
}

func (d *handle) getFieldValues(entries []nvml.FieldValue) device.Fault {
	if len(entries) == 0 {
		return device.NoFault
	}
	return d.call("nvmlDeviceGetFieldValues", 0, func() nvml.Return { return d.nv.GetFieldValues(entries) })
}

// putField records the reading of one field, which is the sum of its entries.
func (d *handle) putField(f field, state *fieldState, entries []nvml.FieldValue) device.Fault {
	if f.reading == device.NVLinksUp {
		return state.recordField(d.putLinks(func(link int) (float64, nvml.Return) {
			return valueOf(&entries[link]), returnOf(&entries[link])
		}))
	}
	if f.scope == linkTotal && !beforeHopper(d.id.Architecture) && valueOf(&entries[0]) == 0 {
		return state.record(nvml.ERROR_NOT_SUPPORTED)
	}
	if f.reading.Spec().Index == device.ByLink {
		return state.recordField(d.putEachLink(f.reading, f.unit, entries))
	}
	if terms, isSum := byLink[f.reading]; isSum && f.scope == eachLink && d.read.want.Has(terms) {
		_ = d.putEachLink(terms, f.unit, entries) // the sum has the same result
	}
	if state.last == nil {
		state.last = make([]float64, len(entries))
	}
	var (
		best  = returnOf(&entries[0])
		fresh uint64 // a bit for each entry that gave a value
		// A count that decreased while no other continued from its last value shows a reset of the GPU.
		decreased, continued bool
	)
	for i := range entries {
		if ret := returnOf(&entries[i]); ret != nvml.SUCCESS {
			best = betterReturn(best, ret)
			continue
		}
		best = nvml.SUCCESS
		raw := valueOf(&entries[i])
		if _, ok := f.unit.convert(raw); !ok {
			d.put(f.reading, f.unit, raw) // records the fault
			continue
		}
		decreased = decreased || raw < state.last[i]
		continued = continued || 0 < state.last[i] && state.last[i] <= raw
		state.last[i] = raw
		fresh |= 1 << i
	}
	if fresh > 0 {
		state.chosen = true
		d.fields.haveField.Add(f.reading)
		sum := 0.0
		for i := range state.last {
			if decreased && !continued && fresh&(1<<i) == 0 {
				state.last[i] = 0 // the reset has also cleared the count of a link that does not answer
			}
			sum += state.last[i]
		}
		d.put(f.reading, f.unit, sum)
	}
	return state.recordField(best)
}

// betterReturn merges the results of a field's entries. It prefers SUCCESS, and then a failure to "unsupported".
func betterReturn(best, next nvml.Return) nvml.Return {
	if next == nvml.SUCCESS || faultOf(best) == device.Unsupported {
		return next
	}
	return best
}

// recordField is like record, but a field that was left untouched has not failed, and is asked for again.
func (s *callSupport) recordField(ret nvml.Return) device.Fault {
	if ret == untouched {
		return device.Unsupported
	}
	return s.record(ret)
}
