package kernellog

import (
	"cmp"
	"os"
	"syscall"
)

// readNow reads without waiting, and beside a goroutine that waits for the file.
func readNow(conn syscall.RawConn, into []byte) (n int, err error) {
	closed := conn.Control(func(fd uintptr) { n, err = syscall.Read(int(fd), into) })
	return n, cmp.Or(closed, err)
}

// isOtherDevice is true where a container has been given /dev/null or its console in place of the log.
func isOtherDevice(path string) bool {
	const kmsgNumber = 1<<8 | 11
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFCHR && stat.Rdev != kmsgNumber
}

func readSyslog(into []byte) (int, error) {
	const readAll = 3 // SYSLOG_ACTION_READ_ALL; the other ways to read take records away from other readers
	return syscall.Klogctl(readAll, into)
}

func printsTime() bool {
	setting, _ := os.ReadFile("/sys/module/printk/parameters/time") // without it, the lines themselves must tell
	return string(setting) != "N\n"
}
