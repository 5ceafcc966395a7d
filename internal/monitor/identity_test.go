package monitor

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	bus3B, bus5E = "00000000:3B:00.0", "00000000:5E:00.0"
	lostOn3B     = "4,1,1,-;NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n"
)

func fatalCounts(snapshot *device.Snapshot) map[string]int {
	counts := map[string]int{}
	for _, d := range snapshot.Devices {
		if count := d.XIDs.Value.ByClass[device.XIDFatal]; count > 0 {
			counts[string(d.Key)] = count
		}
	}
	return counts
}

func keys(snapshot *device.Snapshot) (all []device.Key) {
	for _, d := range snapshot.Devices {
		all = append(all, d.Key)
	}
	return all
}

func TestFatalXIDCountsOnceWheneverTheBusIDBecomesKnown(t *testing.T) {
	for name, c := range map[string]struct{ event, line, reload bool }{
		"an event": {event: true}, "a line": {line: true}, "both": {event: true, line: true},
		"a line, then a reload": {line: true, reload: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, cfg, write := logged(t)
				d.gpus[0].id.BusID = ""
				shared := NewShared(d)
				m := start(t, shared, cfg)
				m.after(0)
				if c.line {
					write(lostOn3B)
				}
				if c.event {
					d.send(0, d.XID(79))
				}
				time.Sleep(time.Second)
				if c.reload {
					m.Stop(context.Background())
				}
				d.set(func() { d.gpus[0].id.BusID = bus3B })
				if c.reload {
					m = start(t, shared, cfg)
				}
				for range 2 {
					snapshot := m.after(interval)
					require.Equal(t, []device.Key{"GPU-0", "GPU-1"}, keys(snapshot))
					require.Equal(t, map[string]string{"GPU-0": "failed", "GPU-1": "ok"}, states(snapshot))
					require.Equal(t, map[string]int{"GPU-0": 1}, fatalCounts(snapshot))
				}
			})
		})
	}
}

func TestBusIDIsKeptWhenAGPUStopsGivingIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, cfg, write := logged(t)
		m := start(t, NewShared(d), cfg)
		m.after(0)
		d.set(func() { d.gpus[0].id.BusID = "" })
		m.after(interval)
		write(lostOn3B)
		require.Equal(t, map[string]int{"GPU-0": 1}, fatalCounts(m.after(interval)))
	})
}

func TestEventHasTheIndexThatItsGPUHasNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(4)
		m := watch(t, NewShared(d))
		m.after(0)
		d.set(func() {
			d.gpus = d.gpus[1:]
			for i, g := range d.gpus {
				g.id.Index = i
			}
		})
		m.after(interval)
		d.send(2, d.XID(119))
		event := eventsOf[device.XIDEvent](m)[0]
		require.Equal(t, device.Key("GPU-3"), event.Device.Key)
		require.Equal(t, 2, event.Device.Index)
	})
}

func TestGPUsWithOneBusIDKeepTheirOwnVerdicts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, cfg, write := logged(t)
		d.gpus[1].id.BusID = bus3B
		m := start(t, NewShared(d), cfg)
		m.after(0)
		write(lostOn3B)
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok"}, states(m.after(time.Second)), "neither confirms the line")
		d.set(func() { d.gpus[1].err = errors.New("unknown") })
		require.Equal(t, map[string]int{"GPU-1": 1}, fatalCounts(m.after(time.Second)))

		d.set(func() { d.gpus[1].err = nil })
		for range 3 {
			require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "failed"}, states(m.after(interval)))
		}
		d.set(func() { d.gpus = d.gpus[:1] })
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "failed"}, states(m.after(interval)), "it has not been replaced")
		require.Equal(t, 1, m.logs.FilterMessageSnippet("same bus id").Len())
	})
}

func TestGPUsWithOneUUIDAreReportedApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		for i, bus := range []string{bus3B, bus5E} {
			g := d.gpus[i]
			g.id.UUID, g.id.BusID, g.id.Partitioned = "GPU-X", bus, true
			g.instances = []*fakeGPU{{driver: d, id: device.Identity{UUID: "MIG-X", Kind: device.MIG}}}
		}
		d.gpus[1].values[device.Energy] = func(t float64) float64 { return 5e4 + 100*t }
		const first, second = "GPU-X@" + bus3B, "GPU-X@" + bus5E
		m := watch(t, NewShared(d))
		synctest.Wait()
		d.send(0, d.XID(119)) // before the first collection, so perhaps under the bare UUID
		synctest.Wait()
		m.after(0)
		check := func(snapshot *device.Snapshot) {
			t.Helper()
			require.Equal(t, []device.Key{first, "MIG-X@" + bus3B, second, "MIG-X@" + bus5E}, keys(snapshot))
			require.Equal(t, device.Key(second), snapshot.Devices[3].Parent)
			require.Equal(t, map[string]string{first: "failed", second: "ok"}, states(snapshot))
			require.Equal(t, map[string]int{first: 1}, fatalCounts(snapshot))
		}
		snapshot := m.after(interval)
		check(snapshot)
		require.InDelta(t, 3000, value(t, snapshot, 0, device.Energy), 1e-6)
		require.InDelta(t, 1000, value(t, snapshot, 2, device.Energy), 1e-6)

		require.NoError(t, os.WriteFile(m.release, nil, 0o600))
		m.after(interval)
		require.NoError(t, os.Remove(m.release))
		check(m.after(interval))
		require.Equal(t, 1, m.logs.FilterMessageSnippet("same UUID").Len())
		require.Empty(t, eventsOf[device.PresenceChange](m))
	})
}

func TestKeyThatHasBeenReportedNeverChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(3)
		all := d.gpus
		for i, g := range all {
			g.id.UUID, g.id.BusID, g.id.Minor = "GPU-X", bus5E, device.Some(i)
		}
		all[0].id.BusID, d.gpus = bus3B, all[:1]
		m := watch(t, NewShared(d))
		m.after(0)
		d.set(func() { d.gpus = all })
		require.Equal(t, []device.Key{"GPU-X", "GPU-X@" + bus5E + "-minor-1", "GPU-X@" + bus5E + "-minor-2"}, keys(m.after(interval)))
	})
}

func TestGPUThatIsListedTwiceIsCountedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		d.gpus[1].id.UUID = "GPU-0"
		m := watch(t, NewShared(d))
		for range 3 {
			require.Equal(t, []device.Key{"GPU-0"}, keys(m.after(interval)))
		}
		require.Equal(t, 1, m.logs.FilterMessageSnippet("twice").Len())
	})
}

func TestGPUKeepsItsKeyOnAnotherBusAndItsReplacementStartsClean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		d.gpus[0].id.BusID, d.gpus[1].id.BusID = bus3B, bus5E
		m := watch(t, NewShared(d))
		m.after(0)
		d.send(0, d.XID(79))
		synctest.Wait()
		require.NoError(t, os.WriteFile(m.release, nil, 0o600))
		m.after(interval)
		d.set(func() {
			d.gpus[0], d.gpus[1] = d.gpus[1], d.gpus[0]
			d.gpus[0].id.BusID, d.gpus[0].id.Index, d.gpus[1].id.BusID, d.gpus[1].id.Index = bus3B, 0, bus5E, 1
		})
		require.NoError(t, os.Remove(m.release))
		require.Equal(t, map[string]string{"GPU-0": "failed", "GPU-1": "ok"}, states(m.after(interval)))

		d.set(func() { d.gpus[1].id.UUID = "GPU-new" })
		got := states(m.after(interval))
		require.Equal(t, []string{"GPU-1", "GPU-new"}, slices.Sorted(maps.Keys(got)))
		require.Equal(t, "ok", got["GPU-new"])
	})
}
