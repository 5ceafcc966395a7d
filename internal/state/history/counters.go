package history

import (
	"os"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// countersFormat is the file in which the monitor saves the ledger at each collection.
var countersFormat = state.Format{Name: "counters", Version: 1}

// counters is the part of that file which has what was spent since the last totals. A device is named by its position
// in Devices, and a time is in nanoseconds.
type counters struct {
	Ledger struct {
		Devices []struct{ Key, GPU device.Key }
		GPUs    []struct {
			Device       int
			Unattributed float64
		}
		Capacities []struct {
			Device      int
			At, Since   int64
			Unallocated float64
		}
		Meters []struct {
			Device int
			At     int64
		}
		Workloads []struct {
			Workload
			Accounts []struct {
				Device        int
				Since, Closed int64
				counted
				// Reported is nil where the metrics have shown all that was counted.
				Reported *counted
				Stalled  *float64
				Activity *activityTotal
			}
		}
	}
}

type counted struct{ Held, Busy, Energy *float64 }

var nobody = Workload{Kind: device.WorkloadUnattributed, ID: device.WorkloadUnattributed.String()}

// savedTotals returns the totals of the last collection, for what nobody held and for the workloads that were running.
func savedTotals(private *os.Root) ([]total, error) {
	saved, err := state.Peek[counters](private, countersFormat)
	if saved == nil {
		return nil, err
	}
	return saved.totals(), nil
}

func (saved *counters) totals() (all []total) {
	ledger := &saved.Ledger
	add := func(who *Workload, position int, since, at int64, spent Spent, progress progressTotal) {
		if position >= 0 && position < len(ledger.Devices) && at != 0 {
			on := Device{Key: ledger.Devices[position].Key, Parent: ledger.Devices[position].GPU, Index: -1}
			holding := holdingTotal{Device: on, Since: time.Unix(0, since).UTC(), Spent: spent, progressTotal: progress, Saved: true}
			all = append(all, total{time.Unix(0, at).UTC(), *who, []holdingTotal{holding}})
		}
	}
	energy, listed := map[int]*float64{}, map[int]int64{}
	for _, gpu := range ledger.GPUs {
		energy[gpu.Device] = &gpu.Unattributed
	}
	for _, c := range ledger.Capacities {
		add(&nobody, c.Device, c.Since, c.At, Spent{GPUTime: &c.Unallocated, Energy: energy[c.Device]}, progressTotal{})
	}
	for _, meter := range ledger.Meters {
		listed[meter.Device] = meter.At
	}
	for i := range ledger.Workloads {
		for _, a := range ledger.Workloads[i].Accounts {
			if a.Reported != nil {
				a.counted = *a.Reported
			}
			if a.Closed == 0 {
				add(&ledger.Workloads[i].Workload, a.Device, a.Since, listed[a.Device],
					Spent{a.Held, a.Busy, a.Energy}, progressTotal{a.Stalled, a.Activity})
			}
		}
	}
	return all
}
