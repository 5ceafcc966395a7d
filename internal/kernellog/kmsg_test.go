//go:build linux

package kernellog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// heard collects records as their text, with a "?" before a doubtful one.
type heard []string

func (h *heard) add(r Record) {
	if r.Doubtful {
		r.Text = "?" + r.Text
	}
	*h = append(*h, r.Text)
}

// fakeKmsg returns a root with a plain file for the device, and a way to add to that.
func fakeKmsg(t *testing.T) (root string, write func(string)) {
	t.Helper()
	root = t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "dev"), 0o750))
	file, err := os.Create(filepath.Join(root, "dev/kmsg"))
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	return root, func(text string) {
		_, err := file.WriteString(text)
		require.NoError(t, err)
	}
}

func TestKmsgGivesOnlyNewRecords(t *testing.T) {
	root, write := fakeKmsg(t)
	write("4,1,100,-;from before the start\n")
	var got heard
	log, err := Open(root, Position{}, got.add)
	require.NoError(t, err)
	require.False(t, log.Polled())
	write(`4,2,101,-,caller=T12;one; two
 SUBSYSTEM=pci
6,3,102,-;segfault in \xc3\xa9\x0aNVRM: forged\x5cx0a
4,4,103,c;a piece
12,5,104,-;written by root
30,6,105,-;NVRM: chosen name[4242]: forwarded by journald
` + strings.Repeat("x", 3*longestRecord) + "\n4,7,106,-;in two")
	log.Read()
	write(" writes\n")
	log.Read()
	log.Close()
	require.Equal(t, heard{
		"one; two", "segfault in é\nNVRM: forged\\x0a", "?a piece", "written by root",
		"?NVRM: chosen name[4242]: forwarded by journald", "in two writes",
	}, got)
}

func TestKmsgIsFollowedAndResumed(t *testing.T) {
	root, write := fakeKmsg(t)
	texts := make(chan string, 10)
	report := func(r Record) { texts <- r.Text }
	log, err := Open(root, Position{}, report)
	require.NoError(t, err)
	write("4,0,100,-;unasked\n")
	select {
	case text := <-texts:
		require.Equal(t, "unasked", text)
	case <-time.After(time.Minute):
		require.Fail(t, "the record did not come")
	}
	position := log.Close()
	log.Read()

	write("4,1,101,-;while closed\n")
	log, err = Open(root, position, report)
	require.NoError(t, err)
	log.Close()
	require.Len(t, texts, 1)
	require.Equal(t, "while closed", <-texts)
}

func TestNullDeviceIsNotTakenForAnEmptyLog(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "dev"), 0o750))
	require.NoError(t, os.Symlink(os.DevNull, filepath.Join(root, "dev/kmsg")))
	_, err := openKmsg(root, Position{}, func(Record) {})
	require.ErrorContains(t, err, "another device")
}

func FuzzParseKmsg(f *testing.F) {
	f.Add("4,5,104,-;NVRM: Xid (PCI:0009:01:00): 94, pid=7\n")
	f.Fuzz(func(t *testing.T, line string) {
		if record, ok := parseKmsg(line); ok {
			require.Less(t, len(record.Text), len(line))
		}
	})
}

// BenchmarkSyslog reads this machine's log as a collection does. Its cost grows with the lines in the log.
func BenchmarkSyslog(b *testing.B) {
	s, err := openSyslog(readSyslog, printsTime, Position{})
	if err != nil {
		b.Skip(err)
	}
	whole := make([]byte, largestSize)
	n, err := readSyslog(whole)
	require.NoError(b, err)
	for b.Loop() {
		s.read(func(Record) {})
	}
	b.ReportMetric(float64(strings.Count(string(whole[:n]), "\n")), "lines")
	b.ReportMetric(float64(n)/1024, "log-KiB")
}
