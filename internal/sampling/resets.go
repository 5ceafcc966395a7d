package sampling

import (
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Resets is the one detector of GPU resets. No driver call reports a reset, but it makes the energy counter start
// again from 0. All monitors of a process share one Resets, which outlasts a config reload. The zero Resets is ready
// for use, from any goroutine.
type Resets struct {
	mu   sync.Mutex // guards gpus
	gpus map[device.Key]*energyTrack
}

// energyTrack follows one GPU's energy counter.
type energyTrack struct {
	joules float64
	at     time.Time
	// fellFrom is the value before a fall that looks like a reset, until the next reading. It is 0 otherwise.
	fellFrom        float64
	seen, confirmed time.Time
}

// Detect sets ResetSeen and ResetConfirmed of each GPU in the snapshot. Call it while the counters are the driver's own.
func (r *Resets) Detect(snapshot *device.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		// A sick GPU can give 0, so that is no evidence. After a real reset the next reading shows it.
		if joules := dev.Opt(device.Energy).Value; joules > 0 {
			r.track(dev.Key).note(joules, snapshot.TimeOf(dev, device.Energy), mostWatts(dev.Opt(device.PowerLimit).Value))
		}
		if track := r.gpus[dev.Key]; track != nil {
			dev.ResetSeen, dev.ResetConfirmed = track.seen, track.confirmed
		}
	}
}

func (r *Resets) track(key device.Key) *energyTrack {
	if r.gpus == nil {
		r.gpus = map[device.Key]*energyTrack{}
	}
	if r.gpus[key] == nil {
		r.gpus[key] = &energyTrack{}
	}
	return r.gpus[key]
}

func (t *energyTrack) note(joules float64, now time.Time, mostWatts float64) {
	if !now.After(t.at) && t.joules > 0 {
		return // it has been seen already, or another monitor's collection has overtaken this one
	}
	usedAtMost := mostWatts * now.Sub(t.at).Seconds()
	// After one bad answer the counter leaps back to where it was. After a reset it goes on from its new value.
	if cameBack := joules >= t.fellFrom && joules-t.joules > usedAtMost; t.fellFrom > 0 && !cameBack {
		t.confirmed = t.seen
	}
	t.fellFrom = 0
	// A counter that has started again is far below its last value, or at least no higher than the GPU can have used
	// since then. Any other fall is a bad answer.
	if farBelow(joules, t.joules) || joules < t.joules && joules <= usedAtMost && !slightlyBelow(joules, t.joules) {
		t.fellFrom, t.seen = t.joules, now
	}
	t.joules, t.at = joules, now
}

// farBelow reports whether a counter has fallen too far for anything but starting again from 0.
func farBelow(now, before float64) bool { return now < before/10 }

// slightlyBelow reports whether a fall is more likely an answer that is a little old than a counter that has started
// again and, by chance, come as far.
func slightlyBelow(now, before float64) bool { return now > 0.99*before }

// mostWatts returns the most power that a GPU can draw. The limit is 0 if it is not known.
func mostWatts(powerLimit float64) float64 {
	if powerLimit > 0 {
		return device.Energy.Spec().Most(powerLimit)
	}
	return device.Energy.Spec().MostPerSecond
}
