package smidump

import (
	"fmt"
	"math"
	"strings"
)

// processLists has the list that each letter of a type such as "M+C" stands for.
var processLists = map[string]string{"C": "compute", "G": "graphics", "M": "mps"}

func (c *converter) writeProcesses(index int, gpu element, slots map[instance]int) {
	for _, process := range gpu.all("processes/process_info") {
		c.section = fmt.Sprint("gpu ", index)
		var lists []string
		for letter := range strings.SplitSeq(process.text("type"), "+") {
			if list, ok := processLists[letter]; ok {
				lists = append(lists, list)
			}
		}
		pid, ok := c.integer(process, "pid")
		if !ok || pid < 0 || pid > math.MaxUint32 || len(lists) == 0 {
			c.warn("process %.20q of type %.20q is left out", process.text("pid"), process.text("type"))
			continue
		}
		if slot, onMIG := slots[instanceOf(process)]; onMIG {
			c.begin("process %d on %d.%d", pid, index, slot)
		} else {
			c.begin("process %d on %d", pid, index)
		}
		c.set("type", strings.Join(lists, " "))
		c.writeReadings(process, at("memory", mebibytes, "used_memory"))
	}
}
