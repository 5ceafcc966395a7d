package ledger

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// life is a job that has a GPU to itself.
type life struct {
	pid             int
	began, lastSeen float64
	seen            bool
}

// The bill of each job is exact: from its start to when it was last seen, however many gaps lay between.
func TestBillsAreExactThroughAnyGaps(t *testing.T) {
	h := newTree(t)
	rapid.Check(t, func(rt *rapid.T) {
		m, running := newMachine(rt, h, 2), make([]*life, 2)
		var lives []*life
		listed := make([]float64, 2)
		stop := func(n int) {
			if running[n] != nil {
				m.end(running[n].pid)
				running[n] = nil
			}
		}
		chance := func(oneIn int, what string) bool { return rapid.IntRange(1, oneIn).Draw(rt, what) == oneIn }
		m.collect(0)
		for range rapid.IntRange(1, 25).Draw(rt, "collections") {
			elapsed := rapid.SampledFrom([]float64{10, 10, 10, 2, 62, 1000}).Draw(rt, "elapsed")
			now, rebooted := m.second+elapsed, chance(12, "reboot")
			for n := range running {
				if rebooted || chance(5, "ends") {
					stop(n)
				}
				if running[n] == nil && chance(2, "begins") {
					running[n] = &life{pid: len(lives) + 1, began: now - elapsed*float64(rapid.IntRange(0, 4).Draw(rt, "ago"))/4}
					lives = append(lives, running[n])
					m.startJob(running[n].pid, running[n].began, n)
				}
			}
			if rebooted || chance(3, "restart") {
				m.restore(stored(rt, m.tracker), now, !rebooted)
			}
			var devices []device.Device
			for n, d := range m.devices(now) {
				switch rapid.SampledFrom([]string{"whole", "whole", "whole", "none", "pending", "energy"}).Draw(rt, "answer") {
				case "none":
					continue
				case "pending":
					d = device.Device{Identity: d.Identity, Pending: true}
				case "energy":
					if now-listed[n] > keepUnobserved.Seconds() {
						continue // Its joules would no longer wait for a holder.
					}
					d.Clients = device.Clients{}
					d.Drop(device.ProcessCount)
				default:
					listed[n] = now
					if job := running[n]; job != nil {
						job.seen, job.lastSeen = true, now
					}
				}
				devices = append(devices, d)
			}
			m.observe(now, devices...)
		}
		m.collect(m.second + 10)
		for n, job := range running {
			if job != nil {
				job.seen, job.lastSeen = true, m.second
			}
			stop(n)
		}
		m.collect(m.second + 10)

		ends, ids := map[string][]float64{}, map[string]bool{}
		for _, end := range m.ended {
			ends[end.Workload.ID], ids[end.ID] = append(ends[end.Workload.ID], end.GPUTime.Value), true
		}
		require.Len(rt, ids, len(m.ended))
		for _, job := range lives {
			if id := fmt.Sprint(job.pid); job.seen {
				m.requireBilled(id, job.lastSeen-job.began)
				require.Len(rt, ends[id], 1, id)
				require.InDelta(rt, job.lastSeen-job.began, ends[id][0], 1e-3, id)
			}
		}
		require.InDelta(rt, 2*m.second*watts, m.billed("").Energy.Value, 1e-3)
	})
}
