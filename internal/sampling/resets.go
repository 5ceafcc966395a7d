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
	resets int
}

// Detect sets the Resets of each GPU in the snapshot. Call it while the counters are still the driver's own.
func (r *Resets) Detect(snapshot *device.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.gpus == nil {
		r.gpus = map[device.Key]*energyTrack{}
	}
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		track := r.gpus[dev.Key]
		// A sick GPU can give 0, so that is no evidence. After a real reset the next reading shows it.
		if joules := dev.Opt(device.Energy).Value; joules > 0 {
			if track == nil {
				track = &energyTrack{}
				r.gpus[dev.Key] = track
			}
			track.note(joules, snapshot.Time, mostWatts(dev.Opt(device.PowerLimit).Value))
		}
		if track != nil {
			dev.Resets = track.resets
		}
	}
}

func (t *energyTrack) note(joules float64, now time.Time, mostWatts float64) {
	if now.Before(t.at) {
		return // another monitor's collection has overtaken this one
	}
	// A counter that has started again is far below its last value, or at least no higher than the GPU can have used
	// since then. Any other fall is a bad answer.
	usedSinceAtMost := mostWatts * now.Sub(t.at).Seconds()
	if farBelow(joules, t.joules) || joules < t.joules && joules <= usedSinceAtMost {
		t.resets++
	}
	t.joules, t.at = joules, now
}

// farBelow reports whether a counter has fallen too far for anything but starting again from 0.
func farBelow(now, before float64) bool { return now < before/10 }

// mostWatts returns the most power that a GPU can draw. The limit is 0 if it is not known.
func mostWatts(powerLimit float64) float64 {
	if powerLimit > 0 {
		return device.Energy.Spec().Most(powerLimit)
	}
	return device.Energy.Spec().MostPerSecond
}
