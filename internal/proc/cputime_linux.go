package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime reads the CPU clock of a process in this PID namespace, which takes no privilege.
func cpuTime(pid int) (time.Duration, error) {
	// This is the clock that clock_getcpuclockid(3) returns.
	const scheduledTime = 2
	var now unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|scheduledTime), &now)
	return time.Duration(now.Nano()), err
}
