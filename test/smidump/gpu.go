package smidump

import (
	"fmt"
	"slices"
	"strconv"
)

const (
	kepler = iota + 2
	maxwell
	pascal
	volta
	turing
	ampere
	ada
	hopper
	blackwell
	rubin = 13
)

var architectures = words{
	"Kepler": kepler, "Maxwell": maxwell, "Pascal": pascal, "Volta": volta, "Turing": turing, "Ampere": ampere,
	"Ada Lovelace": ada, "Hopper": hopper, "Blackwell": blackwell, "Rubin": rubin,
}

// architectureByDevice serves driver 470, whose dumps name none. The first range of PCI device ids that fits applies.
var architectureByDevice = []struct {
	first, last  uint64
	architecture int64
}{
	{0x0FC0, 0x103F, kepler},
	{0x1180, 0x12BF, kepler},
	{0x15F0, 0x15FF, pascal},
	{0x1340, 0x17FF, maxwell},
	{0x1B00, 0x1D7F, pascal},
	{0x1D80, 0x1DFF, volta},
	{0x1E00, 0x1FFF, turing},
	{0x2180, 0x21FF, turing},
	{0x2080, 0x20FF, ampere},
	{0x2200, 0x22FF, ampere},
	{0x2400, 0x25FF, ampere},
}

// clockReasons has the bit of each reason, by the end of its tag.
var clockReasons = []string{
	"gpu_idle", "applications_clocks_setting", "sw_power_cap", "hw_slowdown", "sync_boost", "sw_thermal_slowdown",
	"hw_thermal_slowdown", "hw_power_brake_slowdown", "display_clocks_setting", "board_limit", "reliability",
}

func (c *converter) writeGPU(index int, gpu element) {
	c.begin("gpu %d", index)
	architecture := c.writeIdentity(index, gpu)
	c.set("event_types", c.driver.eventTypes())
	c.writeReadings(gpu, slices.Concat(memoryReadings, gpuReadings)...)
	// nvidia-smi prints one speed, however many fans there are.
	c.setIf("fan.count", 1, !isPlaceholder(gpu.text("fan_speed")))
	c.writeClockReasons(gpu)
	c.writeECC(gpu)
	c.writeFabric(gpu)
	c.writeProcesses(index, gpu, c.writeMIG(index, gpu, architecture))
}

// writeIdentity returns the architecture, or 0.
func (c *converter) writeIdentity(index int, gpu element) int64 {
	uuid := gpu.text("uuid")
	if isPlaceholder(uuid) || c.uuids[uuid] {
		c.warn("the UUID %.60q does not tell it from the others, so it gets a made-up one", uuid)
		uuid = fmt.Sprintf("GPU-51a0d000-0000-4000-8000-%012d", index)
	}
	c.uuids[uuid] = true
	c.setText("uuid", uuid)
	c.setText("name", gpu.text("product_name"))
	c.setText("serial", gpu.text("serial"))
	c.setText("vbios", gpu.text("vbios_version"))

	var (
		domain              uint32
		bus, slot, function uint8
	)
	_, err := fmt.Sscanf(gpu.text("pci/pci_bus_id"), "%x:%x:%x.%x", &domain, &bus, &slot, &function)
	c.setIf("pci.bus_id", fmt.Sprintf("%08X:%02X:%02X.%d", domain, bus, slot, function), err == nil && function < 8)
	id, err := strconv.ParseUint(gpu.text("pci/pci_device_id"), 16, 32)
	c.setIf("pci.device_id", fmt.Sprintf("0x%08X", id), err == nil)

	architecture, known := c.value(gpu, architectures, "product_architecture")
	for _, r := range architectureByDevice {
		if device := id >> 16; !known && r.first <= device && device <= r.last {
			architecture, known = r.architecture, true
		}
	}
	c.setIf("architecture", architecture, known)
	return architecture
}

// writeClockReasons reads both spellings: driver 535 renamed throttle reasons to event reasons.
func (c *converter) writeClockReasons(gpu element) {
	var mask int64
	var known bool
	for bit, reason := range clockReasons {
		active, ok := c.value(gpu, words{"Not Active": 0, "Active": 1},
			"clocks_event_reasons/clocks_event_reason_"+reason, "clocks_throttle_reasons/clocks_throttle_reason_"+reason)
		mask, known = mask|active<<bit, known || ok
	}
	c.setIf("clock.reasons", fmt.Sprintf("%#x", mask), known)
	for i, counter := range []string{"sw_therm_slowdown", "hw_therm_slowdown", "hw_power_brake"} {
		c.writeReadings(gpu, at(fmt.Sprint("field.", c.driver.firstSlowdownField()+i), micros, counters+counter))
	}
}

// writeECC reads both layouts. Before Turing the counts are by bits and cache, with a total. From Turing on they are
// of SRAM and DRAM, and newer drivers split the uncorrectable ones of SRAM in two.
func (c *converter) writeECC(gpu element) {
	for _, span := range []string{"volatile", "aggregate"} {
		for _, kind := range []struct{ key, bits, tag string }{
			{"corrected", "single_bit", "correctable"}, {"uncorrected", "double_bit", "uncorrectable"},
		} {
			key, group := "ecc."+span+"."+kind.key, "ecc_errors/"+span+"/"
			if bits := group + kind.bits; len(gpu.all(bits)) > 0 {
				c.writeReadings(gpu, at(key, count, bits+"/total"), at(key+".dram", count, bits+"/device_memory"),
					at(key+".l1", count, bits+"/l1_cache"), at(key+".l2", count, bits+"/l2_cache"))
				continue
			}
			sram, hasSRAM := c.integer(gpu, group+"sram_"+kind.tag)
			if !hasSRAM {
				sram, hasSRAM = c.sum(gpu, group+"sram_"+kind.tag+"_parity", group+"sram_"+kind.tag+"_secded")
			}
			dram, hasDRAM := c.integer(gpu, group+"dram_"+kind.tag)
			c.setIf(key, sram+dram, hasSRAM || hasDRAM)
			c.setIf(key+".sram", sram, hasSRAM)
			c.setIf(key+".dram", dram, hasDRAM)
		}
	}
}
