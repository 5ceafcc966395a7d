package workload

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// stat is what is read of each process in every collection.
type stat struct {
	comm          string
	parent        int
	started       uint64 // in ticks since boot
	cpu, resident float64
}

// stat takes three system calls. procfs.Proc.Stat would be most of a collection's cost on a full node.
func (h *host) stat(pid int) (stat, bool) {
	if !h.fs.OK {
		return stat{}, false
	}
	fd, err := syscall.Open(h.path(pid, "stat"), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return stat{}, false
	}
	var line [1024]byte
	n, err := syscall.Read(fd, line[:])
	if closeErr := syscall.Close(fd); err != nil || closeErr != nil {
		return stat{}, false
	}
	return parseStat(line[:n])
}

// parseStat finds the fields after the last parenthesis, since the name before them can hold anything.
func parseStat(line []byte) (s stat, ok bool) {
	// The fields as proc_pid_stat(5) numbers them.
	const state, parent, user, system, started, resident = 3, 4, 14, 15, 22, 24
	from, to := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if from < 0 || to < from {
		return s, false
	}
	var fields [resident + 1]uint64
	rest := bytes.TrimLeft(line[to+1:], " ")
	for n := state; n <= resident; n++ {
		var field []byte
		if field, rest, ok = bytes.Cut(rest, []byte(" ")); !ok {
			return s, false
		}
		switch n {
		case parent, user, system, started, resident:
			var err error
			if fields[n], err = strconv.ParseUint(string(field), 10, 48); err != nil {
				return s, false
			}
		}
	}
	return stat{
		comm: string(line[from+1 : to]), parent: int(fields[parent]), started: fields[started],
		cpu: float64(fields[user]+fields[system]) / float64(time.Second/tick), resident: float64(fields[resident]) * float64(os.Getpagesize()),
	}, true
}
