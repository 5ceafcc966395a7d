package proc

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

func TestDaemonIsNoProcessThatAJobCouldHaveStarted(t *testing.T) {
	for status, want := range map[string]int{
		"Uid:\t0\t0\nNSpid:\t50\nCapEff:\t000001ffffffffff\n":     50,
		"Uid:\t998\t998\nNSpid:\t50\nCapEff:\t0000000000000000\n": 50,
		"Uid:\t0\t0\nNSpid:\t50\t7\nCapEff:\t000001ffffffffff\n":  50,
		"Uid:\t0\t0\nNSpid:\t50\t7\nCapEff:\t00000000a80425fb\n":  0,
		"Uid:\t1000\t0\nNSpid:\t50\nCapEff:\t000001ffffffffff\n":  0,
	} {
		host := proctest.New(t)
		host.Run(proctest.Task{PID: 40})
		host.Run(proctest.Task{PID: 50, Name: "nv-fabricmanage"})
		host.Write("proc/50/status", status)
		require.Equal(t, device.Some(want), NewDaemon(Root(host.Root), "nv-fabricmanager").Find(), status)
	}
}

func TestDaemonIsNotKnownToBeGoneWhereProcessesAreHidden(t *testing.T) {
	host := proctest.New(t)
	host.Symlink("proc/self/ns/pid", hostNamespace)
	require.False(t, NewDaemon(Root(host.Root), "nv-fabricmanager").Find().OK)
	host.Write("proc/1/comm", "systemd\n")
	require.Equal(t, device.Some(0), NewDaemon(Root(host.Root), "nv-fabricmanager").Find())
}

func TestDaemonThatAScriptBecomesLateIsSoonFoundAgain(t *testing.T) {
	host := proctest.New(t)
	host.Run(proctest.Task{PID: 40, Name: "nv-fabricmanage"})
	d := NewDaemon(Root(host.Root), "nv-fabricmanager")
	require.Equal(t, device.Some(40), d.Find())
	host.Exit(40)
	host.Run(proctest.Task{PID: 50, Name: "sh"})
	for range 3 {
		require.Equal(t, device.Some(0), d.Find())
	}
	host.Exit(50)
	host.Run(proctest.Task{PID: 50, Name: "nv-fabricmanage"})
	for range looksWhileMissed - 1 {
		d.Find()
	}
	require.Equal(t, device.Some(50), d.Find())
}
