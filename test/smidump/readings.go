package smidump

import (
	"fmt"
	"strings"
)

// reading is a scenario key that is one figure of the dump.
type reading struct {
	key    string
	format format
	// paths has the figure's places in the schemas of different drivers. The first that has a figure gives it.
	paths []string
}

func at(key string, f format, paths ...string) reading { return reading{key, f, paths} }

const (
	pcieLink  = "pci/pci_gpu_link_info/"
	counters  = "clocks_event_reasons_counters/clocks_event_reasons_counters_"
	histogram = "remapped_rows/row_remapper_histogram/row_remapper_histogram_"
	// Driver 535 split power_readings into the GPU's and the module's.
	oldPower    = "power_readings/"
	gpuPower    = "gpu_power_readings/"
	gpuCeiling  = gpuPower + "gpu_ceiling_power_limit/"
	modulePower = "module_power_readings/"
)

var (
	virtualizationModes = words{"None": 0, "Pass-Through": 1, "VGPU": 2, "Host VGPU": 3, "Host VSGA": 4}
	recoveryActions     = words{
		"None": 0, "Reset": 1, "GPU Reset": 1, "Reboot": 2, "Node Reboot": 2, "Drain P2P": 3, "Drain and Reset": 4,
		"Recover IMEX Domain": 5, "Bus Reset": 6, "System Reboot": 7,
	}
	performanceStates = func() words {
		states := words{}
		for state := range int64(16) {
			states[fmt.Sprint("P", state)] = state
		}
		return states
	}()
)

// memoryReadings are those of a GPU and of a MIG device.
var memoryReadings = []reading{
	at("memory.total", mebibytes, "fb_memory_usage/total"),
	at("memory.reserved", mebibytes, "fb_memory_usage/reserved"),
	at("memory.used", mebibytes, "fb_memory_usage/used"),
	at("memory.free", mebibytes, "fb_memory_usage/free"),
	at("bar1.total", mebibytes, "bar1_memory_usage/total"),
	at("bar1.used", mebibytes, "bar1_memory_usage/used"),
}

var gpuReadings = []reading{
	at("minor", count, "minor_number"),
	at("virtualization", virtualizationModes, "gpu_virtualization_mode/virtualization_mode"),
	at("pstate", performanceStates, "performance_state"),

	at("utilization.gpu", percent, "utilization/gpu_util"),
	at("utilization.memory", percent, "utilization/memory_util"),
	at("utilization.encoder", percent, "utilization/encoder_util"),
	at("utilization.decoder", percent, "utilization/decoder_util"),
	at("utilization.jpeg", percent, "utilization/jpeg_util"),
	at("utilization.ofa", percent, "utilization/ofa_util"),

	// nvmlDeviceGetPowerUsage is the average on the GPUs that have one.
	at("power", watts, oldPower+"power_draw", gpuPower+"power_draw", gpuPower+"average_power_draw", gpuPower+"instant_power_draw"),
	at("power.limit", watts, oldPower+"enforced_power_limit", gpuPower+"current_power_limit", gpuCeiling+"current_power_limit"),
	at("field.185", watts, gpuPower+"average_power_draw"),
	at("field.186", watts, gpuPower+"instant_power_draw"),
	at("field.187", watts, oldPower+"min_power_limit", gpuPower+"min_power_limit"),
	at("field.188", watts, oldPower+"max_power_limit", gpuPower+"max_power_limit"),
	at("field.189", watts, oldPower+"default_power_limit", gpuPower+"default_power_limit", gpuCeiling+"default_power_limit"),
	at("field.192", watts, oldPower+"power_limit", gpuPower+"requested_power_limit", gpuCeiling+"requested_power_limit"),
	// Scope 1 is the module, and 2 the memory.
	at("field.185.1", watts, modulePower+"average_power_draw", modulePower+"power_draw"),
	at("field.186.1", watts, modulePower+"instant_power_draw"),
	at("field.187.1", watts, modulePower+"min_power_limit"),
	at("field.188.1", watts, modulePower+"max_power_limit"),
	at("field.189.1", watts, modulePower+"default_power_limit"),
	at("field.190.1", watts, modulePower+"current_power_limit"),
	at("field.192.1", watts, modulePower+"requested_power_limit"),
	at("field.185.2", watts, "gpu_memory_power_readings/average_power_draw", "gpu_memory_power_readings/power_draw"),
	at("field.186.2", watts, "gpu_memory_power_readings/instant_power_draw"),

	at("temperature", celsius, "temperature/gpu_temp"),
	at("temperature.memory", celsius, "temperature/memory_temp"),
	at("temperature.shutdown", celsius, "temperature/gpu_temp_max_threshold"),
	at("temperature.slowdown", celsius, "temperature/gpu_temp_slow_threshold"),
	at("temperature.memory_max", celsius, "temperature/gpu_temp_max_mem_threshold"),
	at("temperature.gpu_max", celsius, "temperature/gpu_temp_max_gpu_threshold"),
	// T.Limit figures are signed margins, not temperatures.
	at("temperature.margin", celsius, "temperature/gpu_temp_tlimit"),
	at("field.193", celsius, "temperature/gpu_temp_max_tlimit_threshold"),
	at("field.194", celsius, "temperature/gpu_temp_slow_tlimit_threshold"),
	at("field.195", celsius, "temperature/gpu_temp_max_mem_tlimit_threshold"),
	at("field.196", celsius, "temperature/gpu_temp_max_gpu_tlimit_threshold"),
	at("fan.0", percent, "fan_speed"),

	at("clock.graphics", megahertz, "clocks/graphics_clock"),
	at("clock.sm", megahertz, "clocks/sm_clock"),
	at("clock.memory", megahertz, "clocks/mem_clock"),
	at("clock.video", megahertz, "clocks/video_clock"),
	at("clock.graphics.max", megahertz, "max_clocks/graphics_clock"),
	at("clock.sm.max", megahertz, "max_clocks/sm_clock"),
	at("clock.memory.max", megahertz, "max_clocks/mem_clock"),
	at("clock.video.max", megahertz, "max_clocks/video_clock"),
	at("field.74", micros, counters+"sw_power_cap"),
	at("field.76", micros, counters+"sync_boost"),

	at("pcie.generation", count, pcieLink+"pcie_gen/current_link_gen"),
	at("pcie.generation.max", count, pcieLink+"pcie_gen/max_link_gen"),
	at("pcie.width", lanes, pcieLink+"link_widths/current_link_width"),
	at("pcie.width.max", lanes, pcieLink+"link_widths/max_link_width"),
	at("pcie.tx", kilobytes, "pci/tx_util"),
	at("pcie.rx", kilobytes, "pci/rx_util"),
	at("pcie.replays", count, "pci/replay_counter"),
	at("field.95", count, "pci/replay_rollover_counter"),

	at("field.29", count, "retired_pages/multiple_single_bit_retirement/retired_count"),
	at("field.30", count, "retired_pages/double_bit_retirement/retired_count"),
	at("field.31", yesNo, "retired_pages/pending_retirement", "retired_pages/pending_blacklist"),
	at("remapped.corrected", count, "remapped_rows/remapped_row_corr"),
	at("remapped.uncorrected", count, "remapped_rows/remapped_row_unc"),
	at("remapped.pending", yesNo, "remapped_rows/remapped_row_pending"),
	at("remapped.failed", yesNo, "remapped_rows/remapped_row_failure"),
	at("remapped.banks.max", banks, histogram+"max"),
	at("remapped.banks.high", banks, histogram+"high"),
	at("remapped.banks.partial", banks, histogram+"partial"),
	at("remapped.banks.low", banks, histogram+"low"),
	at("remapped.banks.none", banks, histogram+"none"),
	at("repair.channel_pending", yesNo, "ecc_errors/channel_repair_pending"),
	at("repair.tpc_pending", yesNo, "ecc_errors/tpc_repair_pending"),
	at("repair.unrepairable", yesNo, "ecc_errors/unrepairable_memory"),
	at("ecc.sram_threshold_exceeded", yesNo, "ecc_errors/aggregate/sram_threshold_exceeded"),
	at("field.226", yesNo, "gpu_reset_status/reset_required"),
	at("field.227", yesNo, "gpu_reset_status/drain_and_reset_recommended"),
	at("field.230", recoveryActions, "gpu_recovery_action"),
}

// getters names the function behind the keys that a sick GPU is seen to fail.
var getters = map[string]string{
	"memory.used": "nvmlDeviceGetMemoryInfo*", "bar1.used": "nvmlDeviceGetBAR1MemoryInfo", "pstate": "nvmlDeviceGetPerformanceState",
	"utilization.gpu": "nvmlDeviceGetUtilizationRates", "power": "nvmlDeviceGetPowerUsage", "power.limit": "nvmlDeviceGetEnforcedPowerLimit",
	"temperature": "nvmlDeviceGetTemperature*", "fan.0": "nvmlDeviceGetFanSpeed_v2", "clock.sm": "nvmlDeviceGetClockInfo",
	"pcie.width": "nvmlDeviceGetCurrPcieLinkWidth", "remapped.pending": "nvmlDeviceGetRemappedRows",
}

func (c *converter) writeReadings(e element, readings ...reading) {
	for _, r := range readings {
		n, ok := c.value(e, r.format, r.paths...)
		if q, _ := r.format.(quantity); q == mebibytes {
			c.setIf(r.key, fmt.Sprint(n/q.scale, " MiB"), ok)
		} else {
			c.setIf(r.key, n, ok)
		}
		if !ok {
			c.writeFault(e, r)
		}
	}
}

// writeFault keeps the two placeholders that say more than that a figure is absent.
func (c *converter) writeFault(e element, r reading) {
	for _, path := range r.paths {
		text := strings.Trim(e.text(path), "[]")
		if getter, ok := getters[r.key]; ok && (text == gpuLost || text == needsReset) {
			c.set("fault."+getter, returnCodes[text])
			return
		}
	}
}
