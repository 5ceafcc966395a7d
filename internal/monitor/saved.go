package monitor

import (
	"context"
	"errors"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/findings"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/ledger"
	"github.com/otelcol-gpu/otelcol-gpu/internal/sampling"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// There are two private files, because health changes seldom and at any moment, and the counters at each collection.
var (
	healthFormat   = state.Format{Name: "health", Version: 1}
	countersFormat = state.Format{Name: "counters", Version: 1, Frequent: true}
)

// savedCounters is one file, since the ledger divides the growth of the devices' totals and must agree with them.
type savedCounters struct {
	Devices  sampling.Saved `json:"devices"`
	Ledger   *ledger.Saved  `json:"ledger,omitempty"`
	Findings findings.Saved `json:"findings,omitempty"`
	// Ended has the events of the last collection. A kill may have come before they left the process, so they are sent again.
	Ended ledger.SavedEnds `json:"ended,omitempty"`
}

// saved is what an earlier run has left. A part that it has not is nil.
type saved struct {
	health                   *health.Saved
	counters                 *savedCounters
	healthPast, countersPast device.Past
}

// load reads both files. It gives each that it has had to set aside to damaged, and fails only if it could not.
func load(folder *state.Folder, now state.Clock, damaged func(error)) (saved, error) {
	savedHealth, healthClock, healthErr := state.Load[health.Saved](folder, healthFormat)
	counters, countersClock, countersErr := state.Load[savedCounters](folder, countersFormat)
	for _, err := range []error{healthErr, countersErr} {
		if errors.Is(err, state.ErrNotSetAside) {
			return saved{}, err
		} else if err != nil {
			damaged(err)
		}
	}
	return saved{savedHealth, counters, now.Since(healthClock), now.Since(countersClock)}, nil
}

// restoreCounters makes the totals and the ledger go on from an earlier run.
func (m *Monitor) restoreCounters(from *saved) {
	if from.counters == nil {
		return
	}
	from.counters.Devices.Restore(m.totals, m.resets, from.countersPast)
	m.sendEnds(from.counters.Ended.Events())
	if m.workloads == nil {
		m.sendEnds(from.counters.Ledger.Interrupted())
	} else if from.counters.Ledger != nil {
		m.workloads.restore(from.counters.Ledger, from.countersPast)
	}
	if m.findings != nil {
		m.findings.Restore(from.counters.Findings, from.countersPast)
	}
}

// adoptLate takes what it still can from state that could be read only after the start. It runs on the keeper's goroutine.
func (m *Monitor) adoptLate(from *saved) {
	if from.health != nil {
		m.health.Adopt(from.health, from.healthPast)
	}
	if from.counters != nil {
		m.sendEnds(from.counters.Ended.Events())
		m.sendEnds(from.counters.Ledger.Interrupted())
	}
}

// save is the last stage of a collection. It comes before the export, so that no counter is ever exported with a higher
// value than it would go on from after a kill.
func (m *Monitor) save(ctx context.Context, snapshot *device.Snapshot) {
	if m.keeper != nil {
		m.keeper.history.collected(snapshot)
		m.log.noteDisk(m.keeper.saveCollection(ctx, m.counters(snapshot.Ended), snapshot))
	}
}

func (m *Monitor) counters(ended []device.WorkloadEnd) *savedCounters {
	counters := &savedCounters{Devices: sampling.Save(m.totals, m.resets), Ended: ledger.SaveEnds(ended)}
	if m.workloads != nil {
		counters.Ledger = m.workloads.save()
	}
	if m.findings != nil {
		counters.Findings = m.findings.Save()
	}
	return counters
}
