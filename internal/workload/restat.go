package workload

import (
	"fmt"
	"os"
	"strings"
)

// statAgain is stat for a process that may have been identified.
//
// Each read of /proc/PID/stat asks whether the reader may trace the process, only to hide some addresses, and AppArmor
// logs each time that it says no. So once a confined reader has been refused, it takes the figures from elsewhere.
func (h *host) statAgain(pid int, who *identity) (stat, bool) {
	if who == nil || !who.refused || h.profile == "" || h.foreign {
		return h.stat(pid)
	}
	// The directory is another one if the PID has changed hands, and now and then if the kernel was short of memory.
	directory, err := os.Stat(h.path(pid, ""))
	if err != nil {
		return stat{}, false
	}
	if !os.SameFile(directory, who.directory) {
		s, ok := h.stat(pid)
		if ok {
			who.directory = directory
		}
		return s, ok
	}
	var size, resident uint64
	if _, err := fmt.Sscan(string(readStart(h.path(pid, "statm"), 128)), &size, &resident); err != nil {
		return stat{}, false
	}
	comm, named := strings.CutSuffix(string(readStart(h.path(pid, "comm"), 128)), "\n")
	cpu, err := cpuTime(pid)
	return stat{comm: comm, started: who.started, cpu: cpu.Seconds(), resident: float64(resident) * float64(os.Getpagesize())}, named && err == nil
}
