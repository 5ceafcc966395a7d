//go:build linux && cgo

package nvml

import (
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var inforomObjects = map[string]nvml.InforomObject{
	"inforom_oem": nvml.INFOROM_OEM, "inforom_ecc": nvml.INFOROM_ECC, "inforom_power": nvml.INFOROM_POWER,
}

// Board implements device.Handle.
func (d *handle) Board() device.BoardInfo {
	failedBefore := d.read.failed
	board := device.BoardInfo{
		PartNumber: d.boardText("nvmlDeviceGetBoardPartNumber", 0, d.nv.GetBoardPartNumber),
		Firmware:   d.firmware(), LifetimeErrors: d.lifetimeErrors(),
		GraphicsClock: d.applicationClock(nvml.CLOCK_GRAPHICS), MemoryClock: d.applicationClock(nvml.CLOCK_MEM),
	}
	if module, ok := query(d, "nvmlDeviceGetModuleId", d.nv.GetModuleId); ok && module < math.MaxInt32 {
		board.Module = device.Some(module)
	}
	if mode, ok := query(d, "nvmlDeviceGetPersistenceMode", d.nv.GetPersistenceMode); ok {
		board.Persistence = isEnabled(mode)
	}
	d.call("nvmlDeviceGetEccMode", 0, func() nvml.Return {
		current, pending, ret := d.nv.GetEccMode()
		if ret == nvml.SUCCESS {
			board.ECC, board.PendingECC = isEnabled(current), isEnabled(pending)
		}
		return ret
	})
	board.Incomplete = d.read.failed > failedBefore
	return board
}

// lifetimeErrors has what decides whether a GPU is replaced: errors in SRAM count for more than those in DRAM.
func (d *handle) lifetimeErrors() map[string]float64 {
	counts := map[string]float64{}
	for name, of := range map[string]struct {
		kind  nvml.MemoryErrorType
		place nvml.MemoryLocation
	}{
		"LifetimeSRAMCorrected":   {nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_SRAM},
		"LifetimeDRAMCorrected":   {nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_DRAM},
		"LifetimeDRAMUncorrected": {nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.MEMORY_LOCATION_DRAM},
	} {
		// The variants below 0 are apart from those of the readings that use the same function.
		d.call("nvmlDeviceGetMemoryErrorCounter", -1-2*int(of.place)-int(of.kind), func() nvml.Return {
			raw, ret := d.nv.GetMemoryErrorCounter(of.kind, nvml.AGGREGATE_ECC, of.place)
			if count, valid := unitless.convert(toFloat(raw)); ret == nvml.SUCCESS && valid {
				counts[name] = count
			}
			return ret
		})
	}
	return counts
}

func (d *handle) firmware() map[string]string {
	versions := map[string]string{}
	add := func(part, version string) {
		if version != "" {
			versions[part] = version
		}
	}
	add("gsp", d.boardText("nvmlDeviceGetGspFirmwareVersion", 0, d.nv.GetGspFirmwareVersion))
	add("inforom_image", d.boardText("nvmlDeviceGetInforomImageVersion", 0, d.nv.GetInforomImageVersion))
	for part, object := range inforomObjects {
		add(part, d.boardText("nvmlDeviceGetInforomVersion", int(object), func() (string, nvml.Return) {
			return d.nv.GetInforomVersion(object)
		}))
	}
	return versions
}

func (d *handle) boardText(symbol string, variant int, get func() (string, nvml.Return)) (text string) {
	d.call(symbol, variant, func() nvml.Return {
		answer, ret := get()
		if ret == nvml.SUCCESS {
			text = cleanText(answer)
		}
		return ret
	})
	return text
}

// applicationClock is absent from driver 590 on, which answers that the call is deprecated.
func (d *handle) applicationClock(clock nvml.ClockType) (hertz device.Opt[float64]) {
	d.call("nvmlDeviceGetApplicationsClock", int(clock), func() nvml.Return {
		megahertz, ret := d.nv.GetApplicationsClock(clock)
		if ret == nvml.SUCCESS && megahertz > 0 && megahertz < math.MaxInt32 {
			hertz = device.Some(float64(megahertz) * 1e6)
		}
		return ret
	})
	return hertz
}

func isEnabled(state nvml.EnableState) device.Opt[bool] {
	if state != nvml.FEATURE_ENABLED && state != nvml.FEATURE_DISABLED {
		return device.Opt[bool]{}
	}
	return device.Some(state == nvml.FEATURE_ENABLED)
}
