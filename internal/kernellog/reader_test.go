//go:build linux

package kernellog

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A report that does not return blocks the log just where a hung file system would.
func TestStuckLogHoldsUpNoCallerAndLosesNoRecord(t *testing.T) {
	root, write := fakeKmsg(t)
	texts := make(chan string)
	report := func(r Record) { texts <- r.Text }
	failed := func(err error) { t.Error(err) }

	write("4,0,100,-;while opening\n")
	reader := NewReader(root, Position{inKmsg: true}, report, failed)
	require.False(t, reader.IsOpen())
	require.False(t, reader.Read())
	require.Equal(t, "while opening", <-texts)
	require.Eventually(t, reader.Read, time.Minute, time.Millisecond)
	require.True(t, reader.Follows())

	write("4,1,101,-;while reading\n")
	for range 100 {
		require.False(t, reader.Read())
	}
	require.Equal(t, "while reading", <-texts)
	require.Eventually(t, reader.Read, time.Minute, time.Millisecond)

	write("4,2,102,-;while closing\n")
	require.Zero(t, reader.Close())
	require.Equal(t, "while closing", <-texts)
}
