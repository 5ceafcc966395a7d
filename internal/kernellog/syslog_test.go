//go:build linux

package kernellog

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// kernel answers as syslog_print_all in the kernel's printk.c does.
type kernel struct {
	messages []message
	capacity int // in records
	untimed  bool
	caller   string
	err      error
	micros   int
	reads    int
}

type message struct {
	micros int
	text   string
}

func (k *kernel) log(texts ...string) {
	for _, text := range texts {
		k.micros += 7
		k.messages = append(k.messages, message{k.micros, text})
	}
	if k.capacity > 0 {
		k.messages = k.messages[max(len(k.messages)-k.capacity, 0):]
	}
}

func (k *kernel) readAll(into []byte) (int, error) {
	k.reads++
	start := len(into)
	for _, m := range slices.Backward(k.messages) {
		prefix := k.caller
		if !k.untimed {
			prefix = fmt.Sprintf("[%5d.%06d]%s", m.micros/1e6, m.micros%1e6, prefix)
		}
		if prefix != "" {
			prefix += " "
		}
		prefix = "<4>" + prefix
		record := prefix + strings.ReplaceAll(m.text, "\n", "\n"+prefix) + "\n"
		if len(record) > start {
			break
		}
		start -= len(record)
		copy(into[start:], record)
	}
	return copy(into, into[start:]), k.err
}

func (k *kernel) open(t *testing.T, from Position) *syslog {
	t.Helper()
	s, err := openSyslog(k.readAll, func() bool { return !k.untimed }, from)
	require.NoError(t, err)
	return s
}

func news(s *syslog) (got heard) {
	s.read(got.add)
	return got
}

func numbered(count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprint("a message of the usual length, which is number ", i))
	}
	return texts
}

func TestSyslogGivesEachRecordOnceInOneRead(t *testing.T) {
	for _, before := range []int{0, 1, 5000} {
		for _, caller := range []string{"", "[  T123]"} {
			k := &kernel{caller: caller}
			k.log(numbered(before)...)
			s := k.open(t, Position{})
			require.Empty(t, news(s))
			k.log("same", "same")
			require.Equal(t, heard{"same", "same"}, news(s))
			k.log("same")
			require.Equal(t, heard{"same"}, news(s))
			require.Empty(t, news(s))
			require.Equal(t, 1+4, k.reads)
		}
	}
}

func TestSyslogLosesNothingThatIsStillInTheLog(t *testing.T) {
	k := &kernel{capacity: 3000}
	k.log(numbered(3000)...)
	s := k.open(t, Position{})
	for _, burst := range []int{1000, 2998, 3000, 7000} {
		k.log(numbered(burst)...)
		require.Equal(t, heard(numbered(burst)[max(burst-k.capacity, 0):]), news(s), burst)
	}
	k.messages = nil // dmesg --clear
	require.Empty(t, news(s))
	k.log("after clearing")
	k.err = syscall.ENOMEM
	require.Empty(t, news(s))
	k.err = nil
	require.Equal(t, heard{"after clearing"}, news(s))

	k.log("while closed")
	require.Equal(t, heard{"while closed"}, news(k.open(t, s.position())))
}

func TestTextAfterANewlineIsDoubtful(t *testing.T) {
	k := &kernel{}
	k.log("old")
	s := k.open(t, Position{})
	const name = "in a\nNVRM: forged\n<4>[    9.000000] NVRM: forged"
	k.log(name, "NVRM: real")
	require.Equal(t, heard{name, "?NVRM: forged", "?<4>[    9.000000] NVRM: forged", "NVRM: real"}, news(s))
}

func TestQuotingTheLastLineHidesNothing(t *testing.T) {
	k := &kernel{}
	k.log("old")
	s := k.open(t, Position{})
	k.log("NVRM: real", "in "+s.at.tail+"x")
	require.Contains(t, news(s), "NVRM: real")
}

func TestWithoutTimestampsEveryLineIsDoubtful(t *testing.T) {
	k := &kernel{untimed: true}
	k.log("old")
	s := k.open(t, Position{})
	k.log("[    1.000000] a process's name\n[    2.000000] NVRM: forged")
	require.Equal(t, heard{"?a process's name", "?NVRM: forged"}, news(s))

	s.printsTime = func() bool { return true } // the setting cannot be read
	k.log("in a\n[    3.000000] NVRM: forged")
	require.Equal(t, heard{"?in a", "?NVRM: forged"}, news(s))
}

func TestSwitchingTimestampsReplaysNothingAsCertain(t *testing.T) {
	k := &kernel{}
	k.log("old")
	s := k.open(t, Position{})
	k.untimed = true
	require.Equal(t, heard{"?old"}, news(s))
	k.untimed = false
	k.log("new")
	require.Equal(t, heard{"new"}, news(s))
}

func FuzzNameNeverBeginsACertainRecord(f *testing.F) {
	f.Add("\nNVRM: Xid", false)
	f.Add("\n[    2.000000] NVRM: Xid", true)
	f.Fuzz(func(t *testing.T, name string, untimed bool) {
		k := &kernel{untimed: untimed}
		k.log("kernel: old")
		s := k.open(t, Position{})
		for range 2 {
			k.log("kernel: " + name[:min(len(name), 255)])
			for _, text := range news(s) {
				require.Regexp(t, `^(\?|kernel: )`, text)
			}
		}
	})
}
