package network

import (
	"bytes"
	"errors"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// attribute returns the content of a short file in sysfs, or "" if it cannot be read. It takes three system calls, where
// os.ReadFile takes about twice as many.
func attribute(path string) string {
	var content [128]byte
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if errors.Is(err, syscall.EINTR) {
		return attribute(path)
	} else if err != nil {
		return ""
	}
	n, err := syscall.Read(fd, content[:])
	_ = syscall.Close(fd) // it was only read
	if errors.Is(err, syscall.EINTR) {
		return attribute(path)
	} else if err != nil || n == len(content) {
		return ""
	}
	return string(bytes.TrimSpace(content[:n]))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// bootTime returns the zero time if the host does not show it.
func bootTime(root string) time.Time {
	seconds, _, _ := strings.Cut(attribute(root+"/proc/uptime"), " ")
	uptime, err := time.ParseDuration(seconds + "s")
	if err != nil || uptime < 0 {
		return time.Time{}
	}
	return time.Now().Add(-uptime)
}

// parseState takes the content of a port's file state.
func parseState(text string) (up device.Opt[bool], linked bool) {
	switch text {
	case "1: DOWN":
		return device.Some(false), false
	case "2: INIT", "3: ARMED":
		return device.Some(false), true
	case "4: ACTIVE", "5: ACTIVE_DEFER":
		return device.Some(true), false
	}
	return up, false
}

// fastestRate, in Gb/s, is far beyond any link.
const fastestRate = 100_000

// parseRate turns a text such as "400 Gb/sec (4X NDR)" into bytes a second.
func parseRate(text string) device.Opt[float64] {
	number, _, found := strings.Cut(text, " Gb/sec")
	if gigabits, err := strconv.ParseFloat(number, 64); found && err == nil && gigabits >= 1 && gigabits <= fastestRate {
		return device.Some(gigabits * 1e9 / 8)
	}
	return device.Opt[float64]{}
}

// parseCount takes the content of a counter's file, which is "N/A (no PMA)" if the firmware has not answered.
func parseCount(counter device.PortCounter, text string) (int64, bool) {
	count, err := strconv.ParseUint(text, 10, 61)
	if err != nil {
		return 0, false
	}
	if counter != device.PortTransmitted && counter != device.PortReceived {
		return int64(count), true
	}
	// Traffic is counted in words of four bytes, whatever the link's width. Old adapters stop counting at 32 bits.
	return int64(count) * 4, count != math.MaxUint32
}

// parseNUMANode takes the content of numa_node, which is -1 if the machine does not say.
func parseNUMANode(text string) device.Opt[int] {
	node, err := strconv.Atoi(text)
	return device.Opt[int]{Value: node, OK: err == nil && node >= 0}
}
