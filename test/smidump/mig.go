package smidump

import (
	"fmt"
	"strings"
)

// maxMIGs is MAX_MIGS of testdata/simulator/sim.h.
const maxMIGs = 8

// instance is how a dump names a MIG device, in its own entry and in those of its processes.
type instance struct{ gpu, compute string }

func instanceOf(e element) instance {
	return instance{e.text("gpu_instance_id"), e.text("compute_instance_id")}
}

// geometry is how a model divides. A dump gives a MIG device's multiprocessors but not its slices.
type geometry struct{ slices, multiprocessorsPerSlice int64 }

func geometryOf(name string, architecture int64) geometry {
	switch {
	case strings.Contains(name, "RTX PRO"):
		return geometry{4, 46}
	case strings.HasSuffix(name, " A30"):
		return geometry{4, 14}
	case architecture >= blackwell:
		return geometry{7, 18}
	case architecture == hopper && !strings.Contains(name, "PCIe"):
		return geometry{7, 16}
	}
	return geometry{7, 14}
}

// writeMIG ends the GPU's section, and returns the slot of each MIG device.
func (c *converter) writeMIG(index int, gpu element, architecture int64) map[instance]int {
	const multiprocessors = "device_attributes/shared/multiprocessor_count"
	name, devices := gpu.text("product_name"), gpu.all("mig_devices/mig_device")
	if len(devices) > maxMIGs {
		c.fail("it has %d MIG devices, and the simulator plays at most %d", len(devices), maxMIGs)
		return nil
	}
	model := geometryOf(name, architecture)
	mode, known := c.value(gpu, words{"Disabled": 0, "Enabled": 1}, "mig_mode/current_mig")
	c.setIf("mig.mode", mode, known)
	c.setIf("mig.max", max(model.slices, int64(len(devices))), known)

	// A GPU instance is taken to be as large as its compute instances together.
	own, whole := make([]int64, len(devices)), map[string]int64{}
	for slot, device := range devices {
		n, _ := c.integer(device, multiprocessors)
		own[slot] = min(max(n/model.multiprocessorsPerSlice, 1), model.slices)
		whole[instanceOf(device).gpu] += own[slot]
	}
	slots := map[instance]int{}
	for slot, device := range devices {
		slots[instanceOf(device)] = slot
		c.begin("mig %d.%d", index, slot)
		slices := min(whole[instanceOf(device).gpu], model.slices)
		bytes, _ := c.value(device, mebibytes, "fb_memory_usage/total")
		profile := fmt.Sprintf("%dg.%dgb", slices, (bytes+1<<30-1)>>30)
		if own[slot] < slices {
			profile = fmt.Sprintf("%dc.%s", own[slot], profile)
		}
		c.set("uuid", fmt.Sprintf("MIG-51a0d000-0000-4000-8000-%010d%02d", index, slot))
		c.setText("name", name+" MIG "+profile)
		c.set("slices", slices)
		c.set("compute_slices", own[slot])
		c.writeReadings(device, at("gpu_instance", count, "gpu_instance_id"), at("compute_instance", count, "compute_instance_id"),
			at("multiprocessors", count, multiprocessors),
			at("ecc.volatile.uncorrected.sram", count, "ecc_error_count/volatile_count/sram_uncorrectable"))
		c.writeReadings(device, memoryReadings...)
	}
	return slots
}
