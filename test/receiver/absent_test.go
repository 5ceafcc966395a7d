package receiver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// everything adds to the h100 scenario the readings that an H100 lacks. Each count is different, so that none can stand in for another.
const everything = `[gpu 0]
utilization.encoder = 21
utilization.decoder = 22
utilization.jpeg = 23
utilization.ofa = 24
temperature.shutdown = 92
temperature.slowdown = 89
temperature.memory_max = 95
fan.count = 2
fan.0 = 40
fan.1 = 110
ecc.volatile.corrected = 31
ecc.volatile.uncorrected = 32
ecc.aggregate.corrected = 33
ecc.aggregate.uncorrected = 34
ecc.volatile.corrected.dram = 20
ecc.volatile.corrected.sram = 11
ecc.volatile.uncorrected.dram = 19
ecc.volatile.uncorrected.sram = 13
remapped.corrected = 3
remapped.uncorrected = 4
field.29 = 5
field.30 = 6
field.95 = 41
field.169 = 42
field.173 = 43
field.179 = 44
field.180 = 45
field.161 = 1
field.162 = 2
field.163 = 3
field.208 = 4
field.211 = 5
field.221 = 6
`

func TestEachCountLandsOnItsOwnPoint(t *testing.T) {
	collect(t, "h100", everything, "").expect(t, figures{
		"hw.gpu.utilization encoder": 0.21, "hw.gpu.utilization decoder": 0.22, "hw.gpu.utilization jpeg": 0.23, "hw.gpu.utilization ofa": 0.24,
		"hw.fan.speed_ratio fan0": 0.4, "hw.fan.speed_ratio fan1": 1.1,
		"hw.errors corrected": 31, "hw.errors uncorrected": 32,
		"nvidia.gpu.ecc.lifetime_errors corrected": 33, "nvidia.gpu.ecc.lifetime_errors uncorrected": 34,
		"nvidia.gpu.ecc.errors corrected dram": 20, "nvidia.gpu.ecc.errors corrected sram": 11,
		"nvidia.gpu.ecc.errors uncorrected dram": 19, "nvidia.gpu.ecc.errors uncorrected sram": 13,
		"nvidia.gpu.remapped_rows corrected": 3, "nvidia.gpu.remapped_rows uncorrected": 4,
		"nvidia.gpu.retired_pages corrected": 5, "nvidia.gpu.retired_pages uncorrected": 6,
		"nvidia.gpu.pcie.errors replay": 9, "nvidia.gpu.pcie.errors replay_rollover": 41, "nvidia.gpu.pcie.errors recovery": 42,
		"nvidia.gpu.pcie.errors correctable": 43, "nvidia.gpu.pcie.errors non_fatal": 44, "nvidia.gpu.pcie.errors fatal": 45,
		"nvidia.gpu.nvlink.errors replay": 18 * 1, "nvidia.gpu.nvlink.errors recovery": 18 * 2, "nvidia.gpu.nvlink.errors crc": 18 * 3,
		"nvidia.gpu.nvlink.errors receive": 18 * 4, "nvidia.gpu.nvlink.errors link_integrity": 18 * 5, "nvidia.gpu.nvlink.errors symbol": 18 * 6,
	})
}

// readings maps scenario keys, all that give one reading, to the points that depend on it.
var readings = map[string][]string{
	"utilization.gpu":               {"hw.gpu.utilization general", "nvidia.gpu.memory.bandwidth.utilization", "nvidia.gpu.utilization.peak", "nvidia.gpu.busy.time", "nvidia.gpu.workload.busy.time", "nvidia.gpu.memory.bandwidth.utilization.peak"},
	"utilization.memory":            {"nvidia.gpu.memory.bandwidth.*"},
	"clock.reasons":                 {"nvidia.gpu.throttle.*"},
	"field.74":                      {"nvidia.gpu.violation.time power"},
	"field.75":                      {"nvidia.gpu.violation.time thermal"},
	"field.76":                      {"nvidia.gpu.violation.time sync_boost"},
	"field.77":                      {"nvidia.gpu.violation.time board_limit"},
	"field.79":                      {"nvidia.gpu.violation.time reliability"},
	"field.138":                     {"nvidia.gpu.nvlink.io transmit"},
	"field.139":                     {"nvidia.gpu.nvlink.io receive"},
	"pcie.tx":                       {"nvidia.gpu.pcie.throughput transmit"},
	"pcie.rx":                       {"nvidia.gpu.pcie.throughput receive"},
	"utilization.encoder":           {"hw.gpu.utilization encoder"},
	"utilization.decoder":           {"hw.gpu.utilization decoder"},
	"utilization.jpeg":              {"hw.gpu.utilization jpeg"},
	"utilization.ofa":               {"hw.gpu.utilization ofa"},
	"memory.used":                   {"hw.gpu.memory.*", "nvidia.gpu.memory.free", "nvidia.gpu.memory.reserved", "nvidia.gpu.memory.peak", "nvidia.gpu.memory.pressure.time"},
	"bar1.used":                     {"nvidia.gpu.bar1.*"},
	"power":                         {"hw.power", "nvidia.gpu.power.peak"},
	"power.limit":                   {"nvidia.gpu.power.limit"},
	"energy":                        {"hw.energy", "nvidia.gpu.workload.energy"},
	"temperature":                   {"hw.temperature gpu"},
	"temperature.memory":            {"hw.temperature memory"},
	"temperature.margin":            {"nvidia.gpu.temperature.margin"},
	"temperature.shutdown":          {"hw.temperature.limit gpu high.critical"},
	"temperature.slowdown":          {"hw.temperature.limit gpu high.degraded"},
	"temperature.memory_max":        {"hw.temperature.limit memory"},
	"fan.count":                     {"hw.fan.speed_ratio"},
	"fan.0":                         {"hw.fan.speed_ratio fan0"},
	"fan.1":                         {"hw.fan.speed_ratio fan1"},
	"clock.graphics":                {"nvidia.gpu.clock.frequency graphics"},
	"clock.sm":                      {"nvidia.gpu.clock.frequency sm"},
	"clock.memory":                  {"nvidia.gpu.clock.frequency memory"},
	"clock.video":                   {"nvidia.gpu.clock.frequency video"},
	"clock.graphics.max":            {"nvidia.gpu.clock.limit graphics"},
	"clock.sm.max":                  {"nvidia.gpu.clock.limit sm"},
	"clock.memory.max":              {"nvidia.gpu.clock.limit memory"},
	"clock.video.max":               {"nvidia.gpu.clock.limit video"},
	"pstate":                        {"nvidia.gpu.performance_state"},
	"pcie.generation":               {"nvidia.gpu.pcie.link.generation current"},
	"pcie.generation.max":           {"nvidia.gpu.pcie.link.generation max"},
	"pcie.width":                    {"nvidia.gpu.pcie.link.width current"},
	"pcie.width.max":                {"nvidia.gpu.pcie.link.width max"},
	"pcie.replays":                  {"nvidia.gpu.pcie.errors replay"},
	"field.95":                      {"nvidia.gpu.pcie.errors replay_rollover"},
	"field.169":                     {"nvidia.gpu.pcie.errors recovery"},
	"field.173":                     {"nvidia.gpu.pcie.errors correctable"},
	"field.179":                     {"nvidia.gpu.pcie.errors non_fatal"},
	"field.180":                     {"nvidia.gpu.pcie.errors fatal"},
	"nvlink.state":                  {"nvidia.gpu.nvlink.count"},
	"field.161 field.52":            {"nvidia.gpu.nvlink.errors replay", "nvidia.gpu.nvlink.link.errors replay"},
	"field.162 field.59":            {"nvidia.gpu.nvlink.errors recovery", "nvidia.gpu.nvlink.link.errors recovery"},
	"field.163 field.38":            {"nvidia.gpu.nvlink.errors crc", "nvidia.gpu.nvlink.link.errors crc"},
	"field.208":                     {"nvidia.gpu.nvlink.errors receive", "nvidia.gpu.nvlink.link.errors receive"},
	"field.211":                     {"nvidia.gpu.nvlink.errors link_integrity", "nvidia.gpu.nvlink.link.errors link_integrity"},
	"field.221":                     {"nvidia.gpu.nvlink.errors symbol", "nvidia.gpu.nvlink.link.errors symbol"},
	"ecc.volatile.corrected":        {"hw.errors corrected"},
	"ecc.volatile.uncorrected":      {"hw.errors uncorrected"},
	"ecc.aggregate.corrected":       {"nvidia.gpu.ecc.lifetime_errors corrected"},
	"ecc.aggregate.uncorrected":     {"nvidia.gpu.ecc.lifetime_errors uncorrected"},
	"ecc.volatile.corrected.dram":   {"nvidia.gpu.ecc.errors corrected dram"},
	"ecc.volatile.corrected.sram":   {"nvidia.gpu.ecc.errors corrected sram"},
	"ecc.volatile.uncorrected.dram": {"nvidia.gpu.ecc.errors uncorrected dram"},
	"ecc.volatile.uncorrected.sram": {"nvidia.gpu.ecc.errors uncorrected sram", "nvidia.gpu.health.* sram_errors"},
	"remapped.corrected":            {"nvidia.gpu.remapped_rows corrected"},
	"remapped.uncorrected":          {"nvidia.gpu.remapped_rows uncorrected"},
	"field.29":                      {"nvidia.gpu.retired_pages corrected"},
	"field.30":                      {"nvidia.gpu.retired_pages uncorrected"},
}

func setAll(keys, value string) string {
	return strings.Join(strings.Fields(keys), " = "+value+"\n") + " = " + value + "\n"
}

func TestUnsupportedReadingIsAbsentAndTheRestUnchanged(t *testing.T) {
	baseline := collect(t, "h100", everything, "")
	for keys, gone := range readings {
		t.Run(keys, func(t *testing.T) {
			collect(t, "h100", everything+setAll(keys, "unsupported"), "").expectAllBut(t, baseline, gone...)
		})
	}
	t.Run("process utilization", func(t *testing.T) {
		b := collect(t, "h100", everything+"fault.nvmlDeviceGetProcessUtilization = NOT_SUPPORTED", "")
		b.expectAllBut(t, baseline, "nvidia.gpu.process.utilization", "nvidia.gpu.workload.utilization", "nvidia.gpu.workload.busy.time")
	})
	t.Run("process lists", func(t *testing.T) {
		b := collect(t, "h100", everything+"fault.nvmlDeviceGet*RunningProcesses* = NOT_SUPPORTED", "")
		b.expectAllBut(t, baseline, "nvidia.gpu.process.*", "nvidia.gpu.workload.* train", "nvidia.gpu.unallocated.time")
	})
}

func TestAllOnesSentinelIsNeverAValue(t *testing.T) {
	overlay, gone := everything, []string{"hw.gpu.memory.usage", "hw.gpu.memory.utilization", "nvidia.gpu.bar1.usage"}
	for keys, selectors := range readings {
		switch keys {
		case "temperature.margin", "fan.count": // -1 is a real margin, and a count is not a point
		case "memory.used", "bar1.used":
			overlay += setAll(keys, "-1")
		default:
			overlay += setAll(keys, "-1")
			gone = append(gone, selectors...)
		}
	}
	b := collect(t, "h100", overlay, "")
	b.expectNone(t, gone...)
	b.expect(t, figures{"nvidia.gpu.temperature.margin": 26, "nvidia.gpu.process.count": 3})
}

func TestKnownUsageWithUnknownLimitIsReported(t *testing.T) {
	for _, total := range []string{"0", "-1"} {
		t.Run(total, func(t *testing.T) {
			b := collect(t, "h100", "[gpu 0]\n"+setAll("memory.total bar1.total", total), "")
			b.expect(t, figures{"hw.gpu.memory.usage": 19818 * mib, "nvidia.gpu.bar1.usage": 19819 * mib})
			b.expectNone(t, "hw.gpu.memory.limit", "hw.gpu.memory.utilization", "nvidia.gpu.bar1.limit")
		})
	}
}

// Without one of these the library is of no use.
var essentialSymbols = []string{
	"nvmlInit_v2", "nvmlInitWithFlags", "nvmlShutdown", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID",
}

// onlySource maps a symbol to the points of the h100 scenario that nothing else gives. Any other symbol costs no point.
var onlySource = map[string][]string{
	"nvmlDeviceRegisterEvents":                 {"nvidia.gpu.xid.errors"},
	"nvmlEventSetCreate":                       {"nvidia.gpu.xid.errors"},
	"nvmlEventSetFree":                         {"nvidia.gpu.xid.errors"},
	"nvmlEventSetWait_v2":                      {"nvidia.gpu.xid.errors"},
	"nvmlDeviceGetUtilizationRates":            {"hw.gpu.utilization general", "nvidia.gpu.memory.bandwidth.*", "nvidia.gpu.utilization.peak"},
	"nvmlDeviceGetPcieThroughput":              {"nvidia.gpu.pcie.throughput"},
	"nvmlDeviceGetEncoderUtilization":          {"hw.gpu.utilization encoder"},
	"nvmlDeviceGetDecoderUtilization":          {"hw.gpu.utilization decoder"},
	"nvmlDeviceGetJpgUtilization":              {"hw.gpu.utilization jpeg"},
	"nvmlDeviceGetOfaUtilization":              {"hw.gpu.utilization ofa"},
	"nvmlDeviceGetMemoryInfo_v2":               {"nvidia.gpu.memory.reserved"},
	"nvmlDeviceGetBAR1MemoryInfo":              {"nvidia.gpu.bar1.*"},
	"nvmlDeviceGetMarginTemperature":           {"nvidia.gpu.temperature.margin"},
	"nvmlDeviceGetPowerUsage":                  {"hw.power", "nvidia.gpu.power.peak"},
	"nvmlDeviceGetEnforcedPowerLimit":          {"nvidia.gpu.power.limit"},
	"nvmlDeviceGetPowerManagementDefaultLimit": {"nvidia.gpu.power.default_limit"},
	"nvmlDeviceGetClockInfo":                   {"nvidia.gpu.clock.frequency"},
	"nvmlDeviceGetMaxClockInfo":                {"nvidia.gpu.clock.limit"},
	"nvmlDeviceGetPerformanceState":            {"nvidia.gpu.performance_state"},
	"nvmlDeviceGetCurrPcieLinkGeneration":      {"nvidia.gpu.pcie.link.generation current"},
	"nvmlDeviceGetMaxPcieLinkGeneration":       {"nvidia.gpu.pcie.link.generation max"},
	"nvmlDeviceGetCurrPcieLinkWidth":           {"nvidia.gpu.pcie.link.width current"},
	"nvmlDeviceGetMaxPcieLinkWidth":            {"nvidia.gpu.pcie.link.width max"},
	"nvmlDeviceGetMemoryErrorCounter":          {"nvidia.gpu.ecc.errors sram"},
	"nvmlDeviceGetProcessUtilization":          {"nvidia.gpu.process.utilization", "nvidia.gpu.workload.utilization", "nvidia.gpu.workload.busy.time"},
}

// unsettledBy maps a symbol to the points that may differ without it: a fact is left off the info point,
// v1 memory includes the reservation, and some fields have a getter to fall back on.
var unsettledBy = map[string][]string{
	"nvmlSystemGetDriverVersion": {"nvidia.gpu.info"},
	"nvmlDeviceGetName":          {"nvidia.gpu.info"},
	"nvmlDeviceGetVbiosVersion":  {"nvidia.gpu.info"},
	"nvmlDeviceGetMinorNumber":   {"nvidia.gpu.info"},
	"nvmlDeviceGetPciInfo_v3":    {"nvidia.gpu.info"},
	"nvmlDeviceGetArchitecture":  {"nvidia.gpu.info"},
	"nvmlDeviceGetMemoryInfo_v2": {"hw.gpu.memory.usage", "hw.gpu.memory.utilization", "nvidia.gpu.memory.peak"},
	"nvmlDeviceGetFieldValues": {
		"nvidia.gpu.violation.time",
		"hw.temperature memory", "hw.energy", "hw.errors", "nvidia.gpu.ecc.*", "nvidia.gpu.remapped_rows",
		"nvidia.gpu.pcie.errors", "nvidia.gpu.nvlink.*",
	},
}

func TestMissingSymbolCostsOnlyItsOwnPoints(t *testing.T) {
	baseline := collect(t, "h100", "", "")
	// Where this user may call syslog(2), XIDs have a second source.
	log, err := kernellog.Open(sim.HostRoot(), kernellog.Position{}, func(kernellog.Record) {})
	logIsReadable := err == nil
	if logIsReadable {
		log.Close()
	}
	for _, symbol := range sim.Symbols(t) {
		t.Run(symbol, func(t *testing.T) {
			b := collectWithout(t, "h100", symbol)
			if slices.Contains(essentialSymbols, symbol) {
				assert.Equal(t, "no_library", b.state())
				b.expectNone(t, "hw.*")
				return
			}
			unsettled, gone := unsettledBy[symbol], onlySource[symbol]
			if logIsReadable && slices.Contains(gone, "nvidia.gpu.xid.errors") {
				gone = nil
			}
			assert.Empty(t, differences(baseline.values(slices.Concat(gone, unsettled)...), b.values(unsettled...)))
			assert.True(t, b.has("nvidia.gpu.info"))
		})
	}
}

func TestMissingSymbolOfFansOrMIGLeavesTheGPUReported(t *testing.T) {
	for symbol, scenario := range map[string]string{
		"nvmlDeviceGetFanSpeed_v2": "rtx4080",
		"nvmlDeviceGetMigMode":     "h100-mig", "nvmlDeviceGetMaxMigDeviceCount": "h100-mig", "nvmlDeviceGetMigDeviceHandleByIndex": "h100-mig",
		"nvmlDeviceGetGpuInstanceId": "h100-mig", "nvmlDeviceGetComputeInstanceId": "h100-mig", "nvmlDeviceGetAttributes_v2": "h100-mig",
		"nvmlDeviceGetName": "h100-mig",
	} {
		t.Run(symbol, func(t *testing.T) {
			b := collectWithout(t, scenario, symbol)
			assert.Equal(t, "ok", b.state())
			assert.True(t, b.has("hw.power"))
		})
	}
}

func TestLibraryWithOnlyTheEssentialsStillNamesItsGPUs(t *testing.T) {
	optional := slices.DeleteFunc(sim.Symbols(t), func(symbol string) bool { return slices.Contains(essentialSymbols, symbol) })
	b := collectWithout(t, "gb200", optional...)
	assert.Equal(t, []string{gb200First, gb200Second}, b.distinct("nvidia.gpu.info", "hw.id"))
	b.expectNone(t, "hw.[^s]*", "nvidia.gpu.process.*")
}

func TestUnsupportedCallsAndStaticFactsAreNotRepeated(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\nutilization.jpeg = unsupported", "")
	r.skip(4)
	stats := r.driver.Stats()
	for _, function := range []string{"nvmlInit*", "nvmlDeviceGetJpgUtilization", "nvmlDeviceGetName", "nvmlDeviceGetVbiosVersion"} {
		assert.EqualValues(t, 1, stats.Calls(function), function)
	}
}

func TestDisabledMetricCostsNoCall(t *testing.T) {
	r := start(t, "h100", "", disabling(append(fromFindings, "nvidia.gpu.clock.frequency", "nvidia.gpu.bar1.usage", "nvidia.gpu.bar1.limit")...))
	r.next().expectNone(t, "nvidia.gpu.clock.frequency", "nvidia.gpu.bar1.*")
	assert.Zero(t, r.driver.Stats().Calls("nvmlDeviceGetClockInfo"))
	assert.Zero(t, r.driver.Stats().Calls("nvmlDeviceGetBAR1MemoryInfo"))
}
