package smidump

import (
	"cmp"
	"fmt"
	"slices"
)

// version is a driver's branch and release, as in 535.98. A dump that names none counts as the newest.
type version struct{ branch, release int }

func (v version) before(branch, release int) bool {
	return v.branch != 0 && cmp.Or(v.branch-branch, v.release-release) < 0
}

// introduced lists the simulator's symbols that driver 470 lacks, by the first branch that has them. The libraries of
// 470, 535 and 590 were looked at; the branches between them follow the nvml.h of their CUDA releases.
var introduced = map[int][]string{
	510: {
		"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v3",
		"nvmlDeviceGetMPSComputeRunningProcesses_v3", "nvmlDeviceGetMemoryInfo_v2", "nvmlDeviceGetGspFirmwareVersion",
	},
	520: {"nvmlGpmMetricsGet", "nvmlGpmQueryDeviceSupport", "nvmlGpmSampleAlloc", "nvmlGpmSampleFree", "nvmlGpmSampleGet"},
	525: {"nvmlDeviceGetGpuFabricInfo", "nvmlGpmMigSampleGet"},
	535: {
		"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetJpgUtilization", "nvmlDeviceGetOfaUtilization",
		"nvmlDeviceGetModuleId", "nvmlDeviceGetSramEccErrorStatus",
	},
	550: {"nvmlDeviceGetGpuFabricInfoV"},
	570: {"nvmlDeviceGetMarginTemperature", "nvmlDeviceGetTemperatureV"},
	580: {"nvmlDeviceGetRepairStatus"},
	590: {"nvmlDeviceGetUnrepairableMemoryFlag_v1"},
	615: {"nvmlDeviceGetMemoryLimits_v1"},
}

func (v version) lacks() []string {
	var symbols []string
	for branch, added := range introduced {
		if v.before(branch, 0) {
			symbols = append(symbols, added...)
		}
	}
	slices.Sort(symbols)
	return symbols
}

// eventTypes is not in a dump. Every GPU offers ECC, performance state, XID and clock events.
func (v version) eventTypes() string {
	if v.before(570, 0) {
		return "0x1F"
	}
	return "0xC01F"
}

// firstSlowdownField is the id of the first of the three slowdown counters, which moved within branch 580.
func (v version) firstSlowdownField() int {
	if v.before(580, 82) {
		return 251
	}
	return 269
}

// writeDriver takes the names of driver 615 first, which calls the older ones deprecated.
func (c *converter) writeDriver(root element) {
	c.begin("driver")
	name := cmp.Or(root.text("kmd_version"), root.text("driver_version"))
	c.setText("version", name)
	if _, err := fmt.Sscanf(name, "%d.%d", &c.driver.branch, &c.driver.release); err != nil {
		c.warn("the version is %.40q, so the newest driver is assumed", name)
		c.driver = version{}
	}
	var major, minor uint16
	_, err := fmt.Sscanf(cmp.Or(root.text("cuda_umd_version"), root.text("cuda_version")), "%d.%d", &major, &minor)
	c.setIf("cuda_version", 1000*int(major)+10*int(minor), err == nil)
	if c.driver.branch == 535 && c.driver.before(535, 98) {
		c.set("process_entry_size", 32)
	}
}
