package proc

import (
	"fmt"
	"os"
	"strings"
)

// statAgain returns the Stat of a process that has been identified. It keeps the process's directory in known.
//
// On each read of /proc/PID/stat the kernel checks whether the reader may trace the process, only to hide some
// addresses, and AppArmor logs every refusal. So once a confined reader has been refused, the figures are taken from
// other files.
func (d *Details) statAgain(seen access, known *os.FileInfo) (Stat, bool) {
	if !d.Refused || seen.profile == "" || seen.foreign {
		return readStat(d.statFile)
	}
	// The directory is a new one if the PID has been given to another process, and now and then if the kernel was short
	// of memory. Only stat can tell which.
	directory, err := os.Stat(d.dir)
	if err != nil {
		return Stat{}, false
	}
	if !os.SameFile(directory, *known) {
		s, ok := readStat(d.statFile)
		if ok {
			*known = directory
		}
		return s, ok
	}
	var size, resident uint64
	if _, err := fmt.Sscan(string(ReadStart(d.File("statm"), 128)), &size, &resident); err != nil {
		return Stat{}, false
	}
	comm, named := strings.CutSuffix(string(ReadStart(d.File("comm"), 128)), "\n")
	cpu, err := cpuTime(d.PID)
	usage := Usage{CPU: cpu.Seconds(), Resident: float64(resident) * float64(os.Getpagesize())}
	return Stat{Comm: comm, started: d.Started, usage: usage}, named && err == nil
}
