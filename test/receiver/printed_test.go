package receiver_test

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// printed is what nvidia-smi printed of a GPU, a MIG device or a process. It shares no code or table with the
// converter, so that a mistake in one shows against the other.
type printed struct {
	texts           map[string]string // by path
	migs, processes []printed
}

// UnmarshalXML flattens an element.
func (g *printed) UnmarshalXML(d *xml.Decoder, _ xml.StartElement) error {
	g.texts = map[string]string{}
	lists := map[string]*[]printed{"mig_device": &g.migs, "process_info": &g.processes}
	for path := []string{}; ; {
		token, err := d.Token()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			list := lists[token.Name.Local]
			if list == nil {
				path = append(path, token.Name.Local)
			} else if err := d.DecodeElement(list, &token); err != nil {
				return err
			}
		case xml.CharData:
			g.texts[strings.Join(path, "/")] += strings.TrimSpace(string(token))
		case xml.EndElement:
			if len(path) == 0 {
				return nil
			}
			path = path[:len(path)-1]
		}
	}
}

func printedGPUs(t *testing.T, dump string) []printed {
	t.Helper()
	var log struct {
		Driver string    `xml:"driver_version"`
		Module string    `xml:"kmd_version"`
		GPUs   []printed `xml:"gpu"`
	}
	require.NoError(t, xml.Unmarshal([]byte(dump), &log))
	require.NotEmpty(t, log.GPUs)
	for _, gpu := range log.GPUs {
		gpu.texts["driver"] = cmp.Or(log.Driver, log.Module)
	}
	return log.GPUs
}

func (g printed) uuid() string      { return g.texts["uuid"] }
func (g printed) partitioned() bool { return g.texts["mig_mode/current_mig"] == "Enabled" }

// first returns the first figure that is a number, without its unit.
func (g printed) first(paths ...string) (float64, bool) {
	for _, path := range paths {
		text, _, _ := strings.Cut(strings.NewReplacer("Yes", "1", "No", "0").Replace(g.texts[path]), " ")
		if n, err := strconv.ParseFloat(strings.Trim(text, "Px"), 64); err == nil {
			return n, true
		}
	}
	return 0, false
}

// eccSum adds the counts whose paths have one of the beginnings.
func (g printed) eccSum(beginnings ...string) (sum float64, found bool) {
	for path := range g.texts {
		n, ok := g.first(path)
		if ok && slices.ContainsFunc(beginnings, func(b string) bool { return strings.HasPrefix(path, "ecc_errors/"+b) }) {
			sum, found = sum+n, true
		}
	}
	return sum, found
}

var powerLimitTags = []string{
	"gpu_power_readings/current_power_limit", "gpu_power_readings/gpu_ceiling_power_limit/current_power_limit",
	"power_readings/enforced_power_limit",
}

// printedFigures gives, for each point, the factor from nvidia-smi's unit and where nvidia-smi prints it.
var printedFigures = map[string]struct {
	factor float64
	paths  string
}{
	"hw.gpu.utilization general":              {0.01, "utilization/gpu_util"},
	"hw.gpu.utilization encoder":              {0.01, "utilization/encoder_util"},
	"hw.gpu.utilization decoder":              {0.01, "utilization/decoder_util"},
	"hw.gpu.utilization jpeg":                 {0.01, "utilization/jpeg_util"},
	"hw.gpu.utilization ofa":                  {0.01, "utilization/ofa_util"},
	"nvidia.gpu.memory.bandwidth.utilization": {0.01, "utilization/memory_util"},
	"hw.fan.speed_ratio":                      {0.01, "fan_speed"},

	"hw.gpu.memory.limit":        {mib, "fb_memory_usage/total"},
	"hw.gpu.memory.usage":        {mib, "fb_memory_usage/used"},
	"nvidia.gpu.memory.free":     {mib, "fb_memory_usage/free"},
	"nvidia.gpu.memory.reserved": {mib, "fb_memory_usage/reserved"},
	"nvidia.gpu.bar1.limit":      {mib, "bar1_memory_usage/total"},
	"nvidia.gpu.bar1.usage":      {mib, "bar1_memory_usage/used"},

	"hw.power": {1, `gpu_power_readings/average_power_draw gpu_power_readings/instant_power_draw
		gpu_power_readings/power_draw power_readings/power_draw`},
	"nvidia.gpu.power.limit": {1, strings.Join(powerLimitTags, " ")},

	"hw.temperature gpu":                     {1, "temperature/gpu_temp"},
	"hw.temperature memory":                  {1, "temperature/memory_temp"},
	"nvidia.gpu.temperature.margin":          {1, "temperature/gpu_temp_tlimit"},
	"hw.temperature.limit gpu high.critical": {1, "temperature/gpu_temp_max_threshold"},
	"hw.temperature.limit gpu high.degraded": {1, "temperature/gpu_temp_slow_threshold"},
	"hw.temperature.limit memory":            {1, "temperature/gpu_temp_max_mem_threshold"},

	"nvidia.gpu.performance_state":        {1, "performance_state"},
	"nvidia.gpu.clock.frequency graphics": {1e6, "clocks/graphics_clock"},
	"nvidia.gpu.clock.frequency sm":       {1e6, "clocks/sm_clock"},
	"nvidia.gpu.clock.frequency memory":   {1e6, "clocks/mem_clock"},
	"nvidia.gpu.clock.frequency video":    {1e6, "clocks/video_clock"},
	"nvidia.gpu.clock.limit graphics":     {1e6, "max_clocks/graphics_clock"},
	"nvidia.gpu.clock.limit sm":           {1e6, "max_clocks/sm_clock"},
	"nvidia.gpu.clock.limit memory":       {1e6, "max_clocks/mem_clock"},
	"nvidia.gpu.clock.limit video":        {1e6, "max_clocks/video_clock"},

	"nvidia.gpu.pcie.link.generation current": {1, "pci/pci_gpu_link_info/pcie_gen/current_link_gen"},
	"nvidia.gpu.pcie.link.generation max":     {1, "pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
	"nvidia.gpu.pcie.link.width current":      {1, "pci/pci_gpu_link_info/link_widths/current_link_width"},
	"nvidia.gpu.pcie.link.width max":          {1, "pci/pci_gpu_link_info/link_widths/max_link_width"},
	"nvidia.gpu.pcie.throughput transmit":     {1024, "pci/tx_util"},
	"nvidia.gpu.pcie.throughput receive":      {1024, "pci/rx_util"},
	"nvidia.gpu.pcie.errors replay":           {1, "pci/replay_counter"},
	"nvidia.gpu.pcie.errors replay_rollover":  {1, "pci/replay_rollover_counter"},

	"nvidia.gpu.retired_pages corrected":   {1, "retired_pages/multiple_single_bit_retirement/retired_count"},
	"nvidia.gpu.retired_pages uncorrected": {1, "retired_pages/double_bit_retirement/retired_count"},
	"nvidia.gpu.remapped_rows corrected":   {1, "remapped_rows/remapped_row_corr"},
	"nvidia.gpu.remapped_rows uncorrected": {1, "remapped_rows/remapped_row_unc"},
	"nvidia.gpu.remapped_rows.failed":      {1, "remapped_rows/remapped_row_failure"},
}

var printedECC = map[string]string{
	"hw.errors corrected":                        "volatile/sram_corr volatile/dram_corr volatile/single_bit/total",
	"hw.errors uncorrected":                      "volatile/sram_uncorr volatile/dram_uncorr volatile/double_bit/total",
	"nvidia.gpu.ecc.lifetime_errors corrected":   "aggregate/sram_corr aggregate/dram_corr aggregate/single_bit/total",
	"nvidia.gpu.ecc.lifetime_errors uncorrected": "aggregate/sram_uncorr aggregate/dram_uncorr aggregate/double_bit/total",
	"nvidia.gpu.ecc.errors corrected sram":       "volatile/sram_corr",
	"nvidia.gpu.ecc.errors uncorrected sram":     "volatile/sram_uncorr",
	"nvidia.gpu.ecc.errors corrected dram":       "volatile/dram_corr volatile/single_bit/device_memory",
	"nvidia.gpu.ecc.errors uncorrected dram":     "volatile/dram_uncorr volatile/double_bit/device_memory",
	"nvidia.gpu.ecc.errors corrected l1_cache":   "volatile/single_bit/l1_cache",
	"nvidia.gpu.ecc.errors uncorrected l1_cache": "volatile/double_bit/l1_cache",
	"nvidia.gpu.ecc.errors corrected l2_cache":   "volatile/single_bit/l2_cache",
	"nvidia.gpu.ecc.errors uncorrected l2_cache": "volatile/double_bit/l2_cache",
}

// clockReasons returns the bits of nvml.h for the reasons that are active.
func (g printed) clockReasons() (mask float64, found bool) {
	bits := map[string]float64{
		"gpu_idle": 0x1, "applications_clocks_setting": 0x2, "sw_power_cap": 0x4, "hw_slowdown": 0x8, "sync_boost": 0x10,
		"sw_thermal_slowdown": 0x20, "hw_thermal_slowdown": 0x40, "hw_power_brake_slowdown": 0x80,
		"display_clocks_setting": 0x100, "board_limit": 0x200, "reliability": 0x400,
	}
	for path, text := range g.texts {
		if _, reason, ok := strings.Cut(path, "_reason_"); ok {
			found = true
			if text == "Active" {
				mask += bits[reason]
			}
		}
	}
	return mask, found
}

// expectPoint wants the figure if nvidia-smi printed one, and no point if it did not.
func expectPoint(t *testing.T, b batch, selector string, value float64, wasPrinted bool) {
	t.Helper()
	if wasPrinted {
		b.expect(t, figures{selector: value})
	} else {
		b.expectNone(t, selector)
	}
}

func (g printed) expectIn(t *testing.T, b batch) {
	t.Helper()
	of := " " + g.uuid()
	for selector, figure := range printedFigures {
		n, ok := g.first(strings.Fields(figure.paths)...)
		// nvidia-smi printed the margin before driver 570 gave NVML a call for it.
		ok = ok && (selector != "nvidia.gpu.temperature.margin" || g.texts["driver"] >= "570")
		expectPoint(t, b, selector+of, n*figure.factor, ok)
	}
	for selector, beginnings := range printedECC {
		n, ok := g.eccSum(strings.Fields(beginnings)...)
		expectPoint(t, b, selector+of, n, ok)
	}
	mask, ok := g.clockReasons()
	expectPoint(t, b, "nvidia.gpu.clock.event_reasons"+of, mask, ok)

	g.expectIdentity(t, b.one(t, "hw.status ok"+of).resource)
	if !g.partitioned() {
		expectProcesses(t, b, g.uuid(), g.processes)
	}
	assert.Len(t, b.find("nvidia.gpu.info"+of), 1+len(g.migs), "the GPU, and the MIG devices whose parent it is")
	for _, mig := range g.migs {
		g.expectMIG(t, b, mig)
	}
}

func (g printed) expectIdentity(t *testing.T, resource map[string]string) {
	t.Helper()
	for attribute, path := range map[string]string{
		"hw.name": "product_name", "hw.serial_number": "serial", "hw.firmware_version": "vbios_version",
		"hw.driver_version": "driver", "nvidia.gpu.minor_number": "minor_number",
	} {
		assert.Equal(t, strings.TrimSuffix(g.texts[path], "N/A"), resource[attribute], attribute)
	}
	assert.Equal(t, strings.ToLower(strings.TrimLeft(g.texts["pci/pci_bus_id"], "0")),
		strings.ToLower(strings.TrimLeft(resource["nvidia.gpu.pci.bus_id"], "0")))
	if architecture, _, _ := strings.Cut(g.texts["product_architecture"], " "); architecture != "" {
		assert.Equal(t, strings.ToLower(architecture), resource["nvidia.gpu.architecture"])
	}
}

func (g printed) expectMIG(t *testing.T, b batch, mig printed) {
	t.Helper()
	ids := func(p printed) string { return p.texts["gpu_instance_id"] + "." + p.texts["compute_instance_id"] }
	uuids := map[string]string{}
	for _, p := range b.find("nvidia.gpu.info " + g.uuid()) {
		uuids[p.attributes["nvidia.gpu.mig.gpu_instance_id"]+"."+p.attributes["nvidia.gpu.mig.compute_instance_id"]] = p.attributes["hw.id"]
	}
	require.Contains(t, slices.Collect(maps.Keys(uuids)), ids(mig))
	// The compute instances of a GPU instance share its memory, which stands on the first.
	for metric, tag := range map[string]string{"limit": "total", "usage": "used", "free": "free"} {
		n, ok := mig.first("fb_memory_usage/" + tag)
		expectPoint(t, b, fmt.Sprintf("nvidia.gpu.mig.memory.%s %s", metric, uuids[ids(mig)]), n*mib, ok && mig.texts["compute_instance_id"] == "0")
	}
	expectProcesses(t, b, uuids[ids(mig)], slices.DeleteFunc(slices.Clone(g.processes), func(p printed) bool { return ids(p) != ids(mig) }))
}

func expectProcesses(t *testing.T, b batch, device string, processes []printed) {
	t.Helper()
	b.expect(t, figures{"nvidia.gpu.process.count " + device: float64(len(processes))})
	for _, process := range processes {
		n, ok := process.first("used_memory")
		expectPoint(t, b, "nvidia.gpu.process.memory.usage "+process.texts["pid"]+" "+device, n*mib, ok)
	}
}
