package sampling

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Saved is the stored form of each device's totals, and of what the detector of resets knows.
type Saved map[device.Key]*savedDevice

type savedDevice struct {
	MIG        bool      `json:"mig,omitempty"`
	Since      time.Time `json:"since"`
	Seen       time.Time `json:"seen"`
	PowerLimit float64   `json:"power_limit,omitempty"`
	// Counters has, for each reading, its total, the raw value, the deferred growth, and how many seconds before Seen
	// the raw value was read.
	Counters map[device.Reading][4]float64 `json:"counters"`
	// ByIndex has the same for the readings that have an index.
	ByIndex map[device.Reading]map[int][4]float64 `json:"by_index,omitempty"`
	Energy  *savedEnergy                          `json:"energy,omitempty"`
}

type savedEnergy struct {
	Joules    float64   `json:"joules"`
	At        time.Time `json:"at"`
	FellFrom  float64   `json:"fell_from,omitempty"`
	Seen      time.Time `json:"reset_seen,omitzero"`
	Confirmed time.Time `json:"reset_confirmed,omitzero"`
}

// Save returns a copy of what must outlast the process.
func Save(totals *Totals, resets *Resets) Saved {
	resets.mu.Lock()
	defer resets.mu.Unlock()
	saved := make(Saved, len(totals.devices))
	for key, d := range totals.devices {
		s := &savedDevice{
			MIG: d.kind == device.MIG, Since: d.since, Seen: d.seen, PowerLimit: d.powerLimit,
			Counters: make(map[device.Reading][4]float64, len(d.counters)),
		}
		for reading, c := range d.counters {
			// Most times of throttling are 0, and those start from 0 again by themselves.
			if c.total > 0 || reading.Spec().From.Empty() {
				s.Counters[reading] = d.save(c)
			}
		}
		s.ByIndex = d.saveByIndex()
		if t := resets.gpus[key]; t != nil {
			s.Energy = &savedEnergy{t.joules, t.at, t.fellFrom, t.seen, t.confirmed}
		}
		saved[key] = s
	}
	return saved
}

func (d *deviceTotals) save(c *counter) [4]float64 {
	return [4]float64{c.total, c.raw, c.deferred, d.seen.Sub(c.at).Seconds()}
}

func (d *deviceTotals) saveByIndex() map[device.Reading]map[int][4]float64 {
	saved := map[device.Reading]map[int][4]float64{}
	for reading, counters := range d.byIndex {
		saved[reading] = map[int][4]float64{}
		for index, c := range counters {
			saved[reading][index] = d.save(c)
		}
	}
	return saved
}

func (d *deviceTotals) restore(reading device.Reading, c [4]float64, past device.Past) *counter {
	at := d.seen.Add(-time.Duration(c[3] * float64(time.Second)))
	switch {
	case !past.SameBoot:
		// The driver's counters start from 0 at a boot, and so do these. If the power was cut, what was saved may
		// be less than what was exported, and a backend would take that small fall for a whole new count.
		d.since = past.Booted.Round(0)
		return &counter{at: past.Booted}
	case reading.Spec().From.Empty():
		return &counter{total: c[0], raw: c[1], deferred: c[2], at: at}
	}
	return &counter{total: c[0], at: at} // the samples' own count starts with the process
}

// keepSavedGPU is how long the totals of a GPU are kept that is no longer seen.
const keepSavedGPU = 30 * 24 * time.Hour

// Restore makes new totals go on from saved ones. What the driver has counted in between is added too.
func (saved Saved) Restore(totals *Totals, resets *Resets, past device.Past) {
	resets.mu.Lock()
	defer resets.mu.Unlock()
	for key, s := range saved {
		if s == nil || past.Now.Sub(past.Rebase(s.Seen)) > keepSavedGPU {
			continue
		}
		d := &deviceTotals{since: s.Since, seen: past.Rebase(s.Seen), powerLimit: s.PowerLimit, counters: map[device.Reading]*counter{}}
		if s.MIG {
			d.kind = device.MIG
		}
		for reading, c := range s.Counters {
			d.counters[reading] = d.restore(reading, c, past)
		}
		for reading, counters := range s.ByIndex {
			for index, c := range counters {
				d.setCounterAt(reading, index, d.restore(reading, c, past))
			}
		}
		totals.devices[key] = d
		// After a config reload, the detector itself knows better.
		if e := s.Energy; e != nil && past.SameBoot && resets.gpus[key] == nil {
			*resets.track(key) = energyTrack{e.Joules, past.Rebase(e.At), e.FellFrom, past.Rebase(e.Seen), past.Rebase(e.Confirmed)}
		}
	}
}
