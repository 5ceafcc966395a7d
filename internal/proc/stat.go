package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"
)

// tick is USER_HZ, the unit of times in /proc, which is the same on every platform with NVIDIA GPUs.
const tick = 10 * time.Millisecond

// Stat is the part of /proc/<pid>/stat that is used. It is read for each process in every collection.
type Stat struct {
	// Comm is the kernel's short name for the process.
	Comm   string
	Parent int

	started uint64 // in ticks since boot
	usage   Usage
	exiting bool
}

// Stat reads the stat file of a process.
func (r Root) Stat(pid int) (Stat, bool) { return readStat(r.processDir(pid) + "/stat") }

func readStat(path string) (Stat, bool) {
	var buffer [1024]byte
	line, ok := readOnce(path, buffer[:])
	if !ok {
		return Stat{}, false
	}
	return parseStat(line)
}

// readOnce reads the start of a file in three system calls. The os and procfs packages take several times as many,
// which would be most of a collection's cost on a full node.
func readOnce(path string, buffer []byte) ([]byte, bool) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	n, err := syscall.Read(fd, buffer)
	if closeErr := syscall.Close(fd); err != nil || closeErr != nil {
		return nil, false
	}
	return buffer[:n], true
}

// parseStat finds the fields after the last parenthesis, since the name before them can hold anything.
func parseStat(line []byte) (s Stat, ok bool) {
	// The fields as proc_pid_stat(5) numbers them.
	const state, parent, flags, user, system, started, resident = 3, 4, 9, 14, 15, 22, 24
	const exitingFlag = 0x4 // PF_EXITING
	from, to := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if from < 0 || to < from {
		return s, false
	}
	var fields [resident + 1]uint64
	rest := bytes.TrimLeft(line[to+1:], " ")
	for n := state; n <= resident; n++ {
		// Most fields are one digit, for which this loop is faster than bytes.Cut.
		end := 0
		for end < len(rest) && rest[end] != ' ' {
			end++
		}
		if end == len(rest) {
			return s, false
		}
		field := rest[:end]
		rest = rest[end+1:]
		switch n {
		case parent, flags, user, system, started, resident:
			var err error
			if fields[n], err = strconv.ParseUint(string(field), 10, 48); err != nil {
				return s, false
			}
		}
	}
	usage := Usage{
		CPU:      float64(fields[user]+fields[system]) / float64(time.Second/tick),
		Resident: float64(fields[resident]) * float64(os.Getpagesize()),
	}
	return Stat{
		Comm: string(line[from+1 : to]), Parent: int(fields[parent]),
		started: fields[started], usage: usage, exiting: fields[flags]&exitingFlag != 0,
	}, true
}
