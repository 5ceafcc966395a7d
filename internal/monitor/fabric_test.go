//go:build linux

package monitor

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

// faults returns the conditions of each GPU that has any, as "condition/action", with a mark on those that drain.
func faults(snapshot *device.Snapshot) map[string]string {
	all := map[string]string{}
	for _, dev := range snapshot.Devices {
		for i, c := range dev.Health.Value.Holding {
			if i > 0 {
				all[string(dev.Key)] += " "
			}
			all[string(dev.Key)] += fmt.Sprint(c.Name, "/", c.Action, map[bool]string{true: "!"}[c.Drains])
		}
	}
	return all
}

// onGPUs returns what faults does if some GPUs have one condition.
func onGPUs(condition string, gpus ...int) map[string]string {
	all := map[string]string{}
	for _, gpu := range gpus {
		all[fmt.Sprint("GPU-", gpu)] = condition
	}
	return all
}

// switchedMachine has GPUs 0 and 1 on the ports 30 and 31 of the switch at bus 84, GPU 2 on another, and GPU 3 with no link.
func switchedMachine(t *testing.T, mapped bool) *machine {
	t.Helper()
	m := newMachine(t, 4)
	for i, bus := range []string{"84", "84", "85"} {
		end := device.NVLinkEnd{Switch: true}
		if mapped {
			end.BusID, end.Link = "00000000:"+bus+":00.0", device.Some(30+i)
		}
		m.driver.gpus[i].linksUp, m.driver.gpus[i].linkEnds = []float64{1}, map[int]device.NVLinkEnd{0: end}
	}
	return m
}

func sxid(text string) string { return "nvidia-nvswitch1: SXid (PCI:0000:84:00.0): " + text }

const (
	ltssmFault  = "20034, Fatal, Link 30 LTSSM Fault Up"
	portFault   = "nvswitch_fault/reset_gpu!"
	switchFault = "nvswitch_fault/reboot_node!"
	driverLoad  = "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  580.82.07"
)

func TestSXIDFallsOnTheGPUsThatDependOnTheSwitch(t *testing.T) {
	for _, c := range []struct {
		line            string
		mapped          bool
		want            map[string]string
		nonFatal, fatal int
	}{
		{ltssmFault, true, onGPUs(portFault, 0), 0, 1},
		{"20034, Fatal, Link 7 LTSSM Fault Up", true, onGPUs(switchFault, 0, 1), 0, 1},
		{"23001, Fatal, Link 30 ingress SRC-VC buffer overflow", true, onGPUs(switchFault, 0, 1), 0, 1},
		{"10003, unhandled interrupt", true, onGPUs(switchFault, 0, 1), 0, 1},
		{"10006, TSENSE OVERT Threshold reached. Shutting Down", true, onGPUs(switchFault, 0, 1), 0, 1},
		{"10004, Thermal Slowdown Engaged | Temp higher than WARN Threshold", true, onGPUs(""), 1, 0},
		{ltssmFault, false, onGPUs(switchFault, 0, 1, 2), 0, 1},
		{"12028, Non-fatal, Link 30 egress non-posted PRIV error (First)", true, onGPUs(""), 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := switchedMachine(t, c.mapped)
			require.Empty(t, m.run().after(0).Switches)
			m.log(sxid(c.line))
			m.log(sxid(c.line[:5] + ", Severity 1 Engine instance 30 Sub-engine instance 00"))
			m.log(sxid(c.line[:5] + ", Data {0x10000000, 0x10000000, 0x00000000}"))
			for range 2 {
				snapshot := m.after(interval)
				require.Equal(t, c.want, faults(snapshot), c.line)
				require.Len(t, snapshot.Switches, 1)
				counts := snapshot.Switches[0]
				require.Equal(t, device.SwitchErrors{BusID: "00000000:84:00.0", NonFatal: c.nonFatal, Fatal: c.fatal, Since: counts.Since}, counts)
				require.Len(t, sent[device.SXIDEvent](m), 1)
				m.kill()
				m.run()
			}
			m.stop()
			m.boot()
			require.Empty(t, faults(m.run().after(interval)))
		})
	}
}

func TestSXIDNamesTheWorkloadsAndEndsWithAResetOrAnOperatorsWord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true)
		m.startJob(100, 0, 1)
		m.startJob(101, 1, 1)
		m.run().after(interval)
		m.log(sxid(ltssmFault))
		m.log(sxid("20034, Fatal, Link 31 LTSSM Fault Up"))
		require.Equal(t, onGPUs(portFault, 0, 1), faults(m.after(interval)))
		event := sent[device.SXIDEvent](m)[0]
		require.Equal(t, []string{"100"}, event.Workloads)
		require.Equal(t, device.ActionReset, event.Action)
		m.driver.reset(0)
		m.after(interval)
		require.Equal(t, onGPUs(portFault, 1), faults(m.after(interval)))
		m.clear("GPU-1")
		m.after(interval)
		require.Empty(t, faults(m.after(interval)))
	})
}

func TestSXIDFromBeforeTheStartStandsUnlessItWasDealtWith(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*machine)
		want map[string]string
	}{
		"nothing":     {func(*machine) {}, onGPUs(switchFault, 0, 1, 2)},
		"driver load": {func(m *machine) { m.log(driverLoad) }, onGPUs("")},
		"later work":  {func(m *machine) { m.startJob(100, 1, 1) }, onGPUs(switchFault, 0, 2)},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := switchedMachine(t, false)
			m.log(sxid(ltssmFault))
			time.Sleep(time.Minute)
			c.then(m)
			snapshot := m.run().after(interval)
			require.Equal(t, c.want, faults(snapshot), name)
			require.Empty(t, snapshot.Switches, "an earlier run may have counted it")
			require.Empty(t, sent[device.SXIDEvent](m))
		})
	}
}

func TestSXIDWaitsThroughARestartForTheDriver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true)
		m.driver.initErr = &device.DriverStatus{State: device.DriverError}
		m.run().after(interval)
		m.log(sxid(ltssmFault))
		m.after(interval)
		m.kill()
		m.driver.set(func() { m.driver.initErr = nil })
		require.Equal(t, onGPUs(portFault, 0), faults(m.run().after(interval)))
	})
}

func TestSXIDWaitsForLinksThatAreNotTrainedYet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true)
		setLinks := func(up float64) {
			m.driver.set(func() {
				for _, g := range m.driver.gpus[:3] {
					g.linksUp = []float64{up}
				}
			})
		}
		setLinks(0)
		m.run().after(interval)
		m.log(sxid("22003, Fatal, Link 00 Minion Halt"))
		require.Empty(t, faults(m.after(interval)))
		setLinks(1)
		require.Equal(t, onGPUs(switchFault, 0, 1), faults(m.after(interval)))
	})
}

func TestSXIDStormIsCountedInFullAndAForgedOneNotAtAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true)
		m.run().after(0)
		for range 500 {
			m.log(sxid("20009, Non-fatal, Link 28 RX Short Error Rate"))
		}
		m.log(`python[7]: segfault in x\x0a` + sxid(ltssmFault))
		snapshot := m.after(interval)
		require.Empty(t, faults(snapshot))
		require.Equal(t, []int{500, 0}, []int{snapshot.Switches[0].NonFatal, snapshot.Switches[0].Fatal})
		m.after(interval)
		events := sent[device.SXIDEvent](m)
		require.Len(t, events, 2)
		require.Equal(t, 500, events[0].Count+events[1].Count)
	})
}

func TestFailedLinkDiscoveryIsAFaultUnlessAFailedGPUExplainsIt(t *testing.T) {
	for _, explained := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m, want := switchedMachine(t, true), onGPUs("nvlink_discovery_failed/reboot_node!", 0, 1, 2)
			m.run().after(0)
			m.log("NVRM: knvlinkDiscoverPostRxDetLinks_GH100: Getting peer0's postRxDetLinkMask failed!")
			if explained {
				m.logXID(2, 119)
				want = onGPUs("fatal_xid/reset_gpu!", 2)
			}
			require.Equal(t, want, faults(m.after(interval)))
		})
	}
}

func TestFabricManagerThatWasSeenAndHasDied(t *testing.T) {
	const down = "fabric_manager_down/check_fabric!"
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true)
		host := &proctest.Tree{T: t, Root: m.cfg.RootPath}
		run := func(pid int) { host.Run(proctest.Task{PID: pid, InnerPID: 9, Name: "nv-fabricmanage"}) }
		after := func(collections int) (all map[string]string) {
			for range collections {
				all = faults(m.after(interval))
			}
			return all
		}
		m.run()
		require.Empty(t, after(20), "it may run outside this machine")
		run(50)
		require.Empty(t, after(searchEvery))
		host.Exit(50)
		require.Empty(t, after(2))
		run(51)
		require.Empty(t, after(1), "a restart is no fault")

		host.Exit(51)
		require.Equal(t, onGPUs(down, 0, 1, 2), after(3))
		m.kill()
		m.run()
		require.Equal(t, onGPUs(down, 0, 1, 2), after(20))
		run(52)
		require.Empty(t, after(searchEvery))
		require.Empty(t, after(180), "a fault that came back sooner would be held")

		for pid := 53; pid <= 55; pid++ {
			require.Empty(t, after(6))
			host.Exit(pid - 1)
			run(pid)
		}
		require.Equal(t, onGPUs(down, 0, 1, 2), after(30), "it is started again and again")
		m.kill()
		m.run()
		require.Equal(t, onGPUs(down, 0, 1, 2), after(55), "a restart cures nothing")
		require.Empty(t, after(10))

		m.stop()
		host.Exit(55)
		m.run()
		require.Equal(t, onGPUs(down, 0, 1, 2), after(3), "it died while the Collector was down")
		for pid := 56; pid <= 57; pid++ {
			host.Exit(pid - 1)
			after(3)
			run(pid)
			after(70)
		}
		m.kill()
		m.run()
		require.Equal(t, onGPUs(down, 0, 1, 2), after(3), "it has died again soon after it was back")
		host.Exit(57)
		m.stop()
		m.boot()
		m.run()
		require.Empty(t, after(20))
	})
}

func TestFabricManagerThatForksHasBeenStartedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true).run()
		host := &proctest.Tree{T: t, Root: m.cfg.RootPath}
		for parent := 50; parent <= 70; parent += 10 { // at the boot, and twice by an operator
			host.Run(proctest.Task{PID: parent, Name: "nv-fabricmanage"})
			host.Run(proctest.Task{PID: parent + 2, Name: "nv-fabricmanage"})
			require.Empty(t, faults(m.after(interval)))
			host.Exit(parent)
			for range 12 {
				require.Empty(t, faults(m.after(interval)))
			}
			host.Exit(parent + 2)
		}
	})
}
