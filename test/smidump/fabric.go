package smidump

import (
	"fmt"

	"github.com/google/uuid"
)

var (
	fabricStates    = words{"Not Started": 1, "In Progress": 2, "Completed": 3}
	fabricSummaries = words{"Healthy": 1, "Unhealthy": 2, "Limited Capacity": 3}
	trueFalse       = words{"True": 1, "False": 2}
)

// fabricHealth has the parts of the health mask, with the shifts and values of nvml.h.
var fabricHealth = []struct {
	tag    string
	shift  int
	values words
}{
	{"bandwidth", 0, words{"Degraded": 1, "Full": 2}},
	{"route_recovery_in_progress", 2, trueFalse},
	{"route_unhealthy", 4, trueFalse},
	{"access_timeout_recovery", 6, trueFalse},
	{"incorrect_configuration", 8, words{
		"None": 1, "Incorrect SystemGuid": 2, "Incorrect Chassis Serial Number": 3, "No Partition": 4,
		"Insufficient Nvlink Resources": 5, "Incompatible GPU Firmware": 6, "Invalid Location": 7, "GPU State Invalid": 8,
	}},
	{"partition_assigned", 12, trueFalse},
	{"gfm_state", 14, words{"Connected": 1, "Disconnected": 2}},
}

func (c *converter) writeFabric(gpu element) {
	state, known := c.value(gpu, fabricStates, "fabric/state")
	c.setIf("fabric.state", state, known)
	if !known {
		return
	}
	status, known := c.value(gpu, returnCodes, "fabric/status")
	if !known && !isPlaceholder(gpu.text("fabric/status")) {
		status, known = unknownError, true // whatever it says, it is not success
	}
	c.setIf("fabric.status", status, known)
	c.writeReadings(gpu, at("fabric.clique", count, "fabric/cliqueId"), at("fabric.health", fabricSummaries, "fabric/health/summary"))
	cluster, err := uuid.Parse(gpu.text("fabric/clusterUuid"))
	c.setIf("fabric.cluster", cluster, err == nil)

	var mask int64
	for _, part := range fabricHealth {
		value, _ := c.value(gpu, part.values, "fabric/health/"+part.tag)
		mask |= value << part.shift
	}
	c.set("fabric.health_mask", fmt.Sprintf("%#x", mask))
}
