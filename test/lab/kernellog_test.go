//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func kernelLogSize(t *testing.T) int {
	t.Helper()
	size, err := unix.Klogctl(unix.SYSLOG_ACTION_SIZE_BUFFER, nil)
	require.NoError(t, err)
	return size
}

// kernelLog returns what syslog(2) shows.
func kernelLog(t *testing.T) string {
	t.Helper()
	text := make([]byte, 4*kernelLogSize(t))
	n, err := unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, text)
	require.NoError(t, err)
	return string(text[:n])
}

// fillKernelLog writes that share of the log's size in lines that mean nothing.
func fillKernelLog(t *testing.T, share float64) {
	t.Helper()
	const filler = "<6>lab: a line of about the usual length, which only takes up room in the log\n"
	for range int(share * float64(kernelLogSize(t)) / float64(len(filler))) {
		write(t, "/dev/kmsg", filler)
	}
}

// requireEachXIDOnce logs application XIDs for a GPU that has had none, around a log that wraps.
func (c collector) requireEachXIDOnce(t *testing.T, gpu int) {
	t.Helper()
	logged := 0
	logAndCount := func(codes ...int) {
		for _, code := range codes {
			logXID(t, gpu, code)
		}
		logged += len(codes)
		p := c.await(t, "the XIDs", func(p page) bool { return p.xids(uuid(gpu)) >= logged })
		require.Equal(t, logged, p.xids(uuid(gpu)))
	}
	fillKernelLog(t, 1.5)
	logAndCount(13, 31, 31, 43)
	// The log's start moves, and the XIDs stay in it.
	fillKernelLog(t, 0.3)
	require.Contains(t, kernelLog(t), xidLine(gpu, 13))
	logAndCount(31)
	// Nothing is left of what has been read.
	fillKernelLog(t, 1.5)
	require.NotContains(t, kernelLog(t), "NVRM")
	logAndCount(31, 31, 45)
	require.Equal(t, logged, c.after(t, 2).xids(uuid(gpu)))
}

// forgeXID has an unprivileged user crash a program whose file name holds an XID's line, which the kernel then logs.
func forgeXID(t *testing.T, gpu int) {
	t.Helper()
	line := xidLine(gpu, 79)
	before := len(linesWith(kernelLog(t), line))
	sh(t, `install $1/segfault /usr/local/bin`, built)
	asAlice(t, fmt.Sprintf("name='x\n%s\n'; cp /usr/local/bin/segfault \"$name\"; ! \"./$name\"", line))
	lines := linesWith(kernelLog(t), line)
	require.Len(t, lines, before+1)
	require.Regexp(t, `^<6>(\[ *[0-9.]+\] )?NVRM: Xid `, lines[before], "syslog(2) shows it as a line of the kernel's own")
}

func TestKernelLog(t *testing.T) {
	d := installDriver(t)
	installQuickService(t)
	const withoutKmsg = "[Service]\nInaccessiblePaths=/dev/kmsg\nSystemCallFilter=syslog\n"
	use := func(t *testing.T, dropIn, timestamps string) {
		t.Helper()
		write(t, "/sys/module/printk/parameters/time", timestamps)
		write(t, dropIns+"/source.conf", dropIn)
		fillKernelLog(t, 1.5)
		restartAfresh(t)
		files := sh(t, `ls -l /proc/$1/fd`, property(t, "MainPID"))
		require.Equal(t, dropIn == "", strings.Contains(files, "/dev/kmsg"))
	}

	for _, c := range []struct{ name, dropIn, timestamps string }{
		{"kmsg", "", "Y"},
		{"kmsg without timestamps", "", "N"},
		{"syslog", withoutKmsg, "Y"},
	} {
		t.Run("a forged XID is no fault and a real one is, through "+c.name, func(t *testing.T) {
			use(t, c.dropIn, c.timestamps)
			forgeXID(t, 1)
			logXID(t, 2, 79)
			p := service.after(t, 3)
			assert.True(t, p.is(1, "ok"))
			assert.True(t, p.is(2, "failed"))
			assert.Equal(t, 1, p.xids())
		})
	}

	t.Run("each XID is heard once through syslog, also when the log wraps", func(t *testing.T) {
		use(t, withoutKmsg, "Y")
		service.requireEachXIDOnce(t, 1)
	})

	t.Run("through syslog without timestamps an XID counts only if NVML agrees", func(t *testing.T) {
		use(t, withoutKmsg, "N")
		forgeXID(t, 1)
		p := service.after(t, 3)
		assert.True(t, p.is(1, "ok"))
		assert.Zero(t, p.xids())

		d.add(t, "[gpu 2]\nfault.* = GPU_IS_LOST")
		logXID(t, 2, 79)
		p = service.await(t, "the XID of the lost GPU", func(p page) bool { return p.xids(uuid(2), "fatal") == 1 })
		assert.True(t, p.is(1, "ok"))
		assert.Equal(t, 1, p.xids())
	})

	t.Run("the cost of reading a full log", func(t *testing.T) {
		write(t, "/sys/module/printk/parameters/time", "Y")
		sh(t, `systemctl stop otelcol-gpu`)
		fillKernelLog(t, 1.5)
		results := linesWith(sh(t, `$1/kernellog.test -test.run='^$' -test.bench=. -test.benchmem`, built), "ns/op")
		require.NotEmpty(t, results)
		t.Logf("a log of %d KiB, emulated:\n%s", kernelLogSize(t)>>10, strings.Join(results, "\n"))
	})
}
