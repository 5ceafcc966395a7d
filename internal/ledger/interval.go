package ledger

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// meter is where the bill of one device stands: a whole GPU, a MIG device, or a GPU in MIG mode, whose share is 0.
type meter struct {
	gpu   device.Key
	share float64
	// at is when all that was on the device was last listed, and lasted is the length of the interval that ended then.
	at       time.Time
	lasted   time.Duration
	busyTime total
	// missedSince is when a collection first went without the device after at. A late answer is no miss.
	missedSince time.Time
	// energy is the joules that wait to be split, because they were read without the processes.
	energy float64
	// unmetered is the seconds that wait for their joules, because the processes were read without the energy.
	unmetered float64
}

// total is the latest value of one of a device's totals.
type total struct {
	value device.Opt[float64]
	// since is the device's TotalsSince.
	since time.Time
}

// advance takes a new reading and returns how much the total has grown since the one before, which was made at last.
func (t *total) advance(dev *device.Device, reading device.Reading, last time.Time) device.Opt[float64] {
	before, now := *t, dev.Opt(reading)
	*t = total{now, dev.TotalsSince}
	beganAgain := !dev.TotalsSince.Equal(before.since) && !dev.TotalsSince.Before(last)
	switch {
	case !now.OK || !before.value.OK:
		return device.Opt[float64]{OK: now.OK}
	case beganAgain:
		return now
	}
	return device.Some(max(now.Value-before.value.Value, 0))
}

// interval is the time between two complete lists of the processes on a whole GPU or a MIG device.
type interval struct {
	device *device.Device
	meter  *meter
	uses   []*workloadUse
	// since and until are the same for a device's first list, and for a list that a slow driver has given before.
	since, until time.Time
	seconds      float64
	// first is true if nothing is known of the device from before.
	first bool
	// missed is true if a collection in between went without the device, or the monitor was not running.
	missed bool
	// gap is true if it was missed or unusually long, as after a pause. Being there at its end then says little.
	gap bool
	// share is the device's part of its GPU.
	share    device.Opt[float64]
	busyTime device.Opt[float64]
}

// timeAt returns the time at a fraction of the interval.
func (in *interval) timeAt(fraction float64) time.Time {
	return in.until.Add(-time.Duration((1 - fraction) * float64(in.until.Sub(in.since))))
}

// begin returns the interval of each device whose processes are known, in the snapshot's order.
func (s *splitter) begin(snapshot *device.Snapshot, complete completeness) []*interval {
	intervals := make([]*interval, 0, len(snapshot.Devices))
	pending := map[device.Key]bool{}
	for i := range snapshot.Devices {
		if dev := &snapshot.Devices[i]; dev.ProcessesKnown() {
			intervals = append(intervals, s.intervalOf(dev, snapshot.TimeOf(dev, device.ProcessCount)))
		} else if dev.Pending {
			pending[dev.Key] = true
		}
	}
	for key, m := range s.meters {
		switch {
		case complete[key]:
		case complete.provesAbsence(key, m.gpu):
			s.drop(key)
		case m.missedSince.IsZero() && !pending[m.gpu]:
			m.missedSince = snapshot.Time
		}
	}
	for i := range snapshot.Devices {
		if gpu := &snapshot.Devices[i]; complete[gpu.Key] && !gpu.ProcessesKnown() {
			s.drop(gpu.Key) // It may have been a whole GPU until now.
			s.meters[gpu.Key] = &meter{gpu: gpu.Key, at: snapshot.TimeOf(gpu, device.ProcessCount)}
		}
	}
	return intervals
}

func (s *splitter) intervalOf(dev *device.Device, now time.Time) *interval {
	m := s.meters[dev.Key]
	in := &interval{device: dev, share: device.Some(1.0)}
	if dev.Parent != "" {
		in.share = dev.Opt(device.Share)
	}
	if m == nil {
		m = &meter{gpu: dev.GPUKey(), at: now}
		// A new MIG device was made at some time after its GPU was last listed.
		if parent := s.meters[dev.Parent]; parent != nil && parent.at.Before(now) {
			m.at = parent.at
		} else {
			in.first = true
		}
		s.meters[dev.Key] = m
	}
	in.meter, in.since, in.until = m, m.at, m.at
	in.missed = !in.first && (!m.missedSince.IsZero() || m.share == 0 && in.share.OK)
	if !in.share.OK && m.share > 0 {
		in.share = device.Some(m.share) // A slow driver may not have come to it.
	}
	m.missedSince, m.share = time.Time{}, in.share.Value
	lasted := now.Sub(m.at)
	if lasted <= 0 && !in.first {
		in.missed, in.busyTime.OK = false, dev.Present().Has(device.BusyTime)
		return in
	}
	in.until, in.seconds = now, lasted.Seconds()
	in.gap = in.missed || m.lasted > 0 && lasted > 2*m.lasted
	in.busyTime = m.busyTime.advance(dev, device.BusyTime, m.at)
	if m.at = now; !in.missed {
		m.lasted = lasted
	}
	return in
}

// withoutOvertaken returns the snapshot's devices, with those as pending whose answer is older than one that was billed.
func (s *splitter) withoutOvertaken(snapshot *device.Snapshot) []device.Device {
	var devices []device.Device
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		m, e := s.meters[dev.Key], s.energy[dev.Key]
		oldList := m != nil && dev.ProcessesKnown() && snapshot.TimeOf(dev, device.ProcessCount).Before(m.at)
		oldEnergy := e != nil && dev.Present().Has(device.Energy) && snapshot.TimeOf(dev, device.Energy).Before(e.at)
		if oldList || oldEnergy {
			if devices == nil {
				devices = slices.Clone(snapshot.Devices)
			}
			devices[i] = device.Device{Identity: dev.Identity, Pending: true}
		}
	}
	if devices == nil {
		return snapshot.Devices
	}
	return devices
}

// missedFor returns for how long the collections of this monitor have gone without a device's processes.
func (s *splitter) missedFor(dev device.Key, now time.Time) time.Duration {
	switch m := s.meters[dev]; {
	case m == nil:
		return math.MaxInt64
	case m.missedSince.IsZero():
		return 0
	default:
		return now.Sub(m.missedSince)
	}
}

// forget gives up on the devices that have long been missing and that nobody may still hold. The meter of a GPU stays for
// much longer, so that a workload that begins in a long gap is billed from its start.
func (s *splitter) forget(now time.Time, held func(device.Key) bool) {
	for key, m := range s.meters {
		if s.missedFor(key, now) <= keepUnobserved || held(key) {
			continue
		}
		switch e := s.energy[m.gpu]; {
		case key != m.gpu || now.Sub(m.at) > keepGPU:
			s.drop(key)
		case e != nil && e.at.Sub(m.at) > keepUnobserved:
			e.unattributed, m.energy = e.unattributed+m.energy, 0
		}
	}
	maps.DeleteFunc(s.energy, func(gpu device.Key, e *gpuEnergy) bool { return s.meters[gpu] == nil && now.Sub(e.at) > keepGPU })
	maps.DeleteFunc(s.capacities, func(gpu device.Key, c *capacity) bool { return s.meters[gpu] == nil && now.Sub(c.at) > keepGPU })
}

// settle gives the joules that wait on the meters to nobody, for when all who may have used them have ended.
func (s *splitter) settle() {
	for _, m := range s.meters {
		if e := s.energy[m.gpu]; e != nil && e.at.After(m.at) {
			m.at = e.at
		}
		s.unattribute(m.gpu, m.energy)
		m.energy, m.unmetered = 0, 0
	}
}

func (s *splitter) drop(dev device.Key) {
	if m := s.meters[dev]; m != nil {
		s.unattribute(m.gpu, m.energy)
		delete(s.meters, dev)
	}
}
