package sim

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// Usage is what a process holds.
type Usage struct {
	Threads, Descriptors, ResidentKiB int
	// AnonymousKiB is the resident memory that is not pages of files.
	AnonymousKiB int
}

// UsageOf reads it from /proc.
func UsageOf(t testing.TB, pid int) Usage {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	figure := func(key string) int {
		match := regexp.MustCompile(key + `:\s*(\d+)`).FindSubmatch(status)
		require.NotNil(t, match, key)
		n, err := strconv.Atoi(string(match[1]))
		require.NoError(t, err)
		return n
	}
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	require.NoError(t, err)
	return Usage{Threads: figure("Threads"), Descriptors: len(descriptors), ResidentKiB: figure("VmRSS"), AnonymousKiB: figure("RssAnon")}
}
