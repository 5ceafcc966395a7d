package findings

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// node is the devices as findings see them.
type node struct {
	vendor  device.Vendor
	devices map[device.Key]*unit
	// idlePower has, by model, the watts that a GPU last drew with a process on it, its clocks up and no kernel.
	idlePower map[string]float64
	// portFaults has the ports that had a condition in the last collection, and those that had none.
	portFaults map[device.Key]bool
}

// rated has the totals whose growth is needed.
var rated = [...]device.Reading{
	device.Energy, device.NVLinkTransmitted, device.NVLinkReceived, device.PCIeTransmitted, device.PCIeReceived,
	device.SoftwareThermalTime, device.HardwareThermalTime, device.HardwareSlowdownTime, device.PowerCapTime,
}

// unit is one GPU or MIG device.
type unit struct {
	*device.Device
	totals [len(rated)]total
	// throttles has the reasons for which its clocks are low now, or were for much of the interval.
	throttles device.Throttles
	// atWork counts those of its workloads that are not known to be idle, and compute is the sum of their utilization.
	workloads, atWork int
	compute           float64
	faults            faults
}

// total is the last value of a reading, and its growth in a second since the one before.
type total struct {
	value float64
	at    time.Time
	rate  device.Opt[float64]
	// seconds is the time that rate covers.
	seconds float64
}

func newNode(vendor device.Vendor) node {
	return node{vendor, map[device.Key]*unit{}, map[string]float64{}, map[device.Key]bool{}}
}

func (n *node) update(snapshot *device.Snapshot) {
	devices := make(map[device.Key]*unit, len(snapshot.Devices))
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		u := n.devices[dev.Key]
		if u == nil {
			u = &unit{}
		}
		u.Device, u.workloads, u.atWork, u.compute, devices[dev.Key] = dev, 0, 0, 0, u
		u.advanceTotals(snapshot)
		u.findThrottles(n.vendor)
		u.faults.note(dev, snapshot.Time)
		// The power is of the same moment as the clock. A mean may include a time with the clocks down.
		if watts, ok := dev.Get(device.Power); ok && u.idlesWithClocksUp() {
			n.idlePower[dev.Model] = watts
		}
	}
	n.devices = devices
	n.notePorts(snapshot)
	for i := range snapshot.Workloads {
		for j := range snapshot.Workloads[i].Holdings {
			h := &snapshot.Workloads[i].Holdings[j]
			if u := devices[h.Device]; u != nil && h.Current {
				u.count(h)
			}
		}
	}
}

func (u *unit) count(h *device.Holding) {
	u.workloads, u.compute = u.workloads+1, u.compute+h.Compute
	if !device.IsIdle(h.Utilization) {
		u.atWork++
	}
}

func (u *unit) advanceTotals(snapshot *device.Snapshot) {
	for i, r := range rated {
		t := &u.totals[i]
		value, ok := u.Get(r)
		if t.rate = (device.Opt[float64]{}); !ok {
			continue
		}
		at := snapshot.TimeOf(u.Device, r)
		if !t.at.IsZero() && at.After(t.at) && value >= t.value {
			t.seconds = at.Sub(t.at).Seconds()
			t.rate = device.Some((value - t.value) / t.seconds)
		}
		t.value, t.at = value, at
	}
}

// total takes one of the readings in rated.
func (u *unit) total(r device.Reading) *total { return &u.totals[slices.Index(rated[:], r)] }

// rate returns the growth in a second of one of the readings in rated.
func (u *unit) rate(r device.Reading) device.Opt[float64] { return u.total(r).rate }

func (u *unit) findThrottles(vendor device.Vendor) {
	const leastPart = 0.25
	u.throttles = vendor.Throttles(u.Opt(device.ClockReasons).Value)
	for i, r := range rated {
		if u.totals[i].rate.Value >= leastPart {
			u.throttles |= r.Spec().Throttles
		}
	}
}

// power returns the mean watts of the interval, or else those of this moment.
func (u *unit) power() device.Opt[float64] {
	// An energy that has not grown was rejected, or has not been counted.
	if watts := u.rate(device.Energy); watts.Value > 0 {
		return watts
	}
	return u.Opt(device.Power)
}

// clock returns the SM clock as a fraction of the highest.
func (u *unit) clock() device.Opt[float64] {
	if highest := u.Opt(device.MaxSMClock).Value; highest > 0 && u.Present().Has(device.SMClock) {
		return device.Some(u.Opt(device.SMClock).Value / highest)
	}
	return device.Opt[float64]{}
}

// clocksUp is the fraction of the highest clock from which low power says something about the work.
const clocksUp = 0.5

func (u *unit) idlesWithClocksUp() bool {
	return u.Kind == device.GPU && u.Opt(device.ProcessCount).Value > 0 && u.clock().Value >= clocksUp &&
		u.Opt(device.Utilization) == device.Some(0.0) && !u.doesVideo()
}

func (u *unit) doesVideo() bool {
	return u.Opt(device.EncoderUtilization).Value+u.Opt(device.DecoderUtilization).Value+
		u.Opt(device.JPEGUtilization).Value+u.Opt(device.OFAUtilization).Value > 0
}

// nvlinkTraffic and pcieTraffic return the bytes a second in the busier direction, or 0 if they are not known.
func (u *unit) nvlinkTraffic() float64 {
	return max(u.rate(device.NVLinkTransmitted).Value, u.rate(device.NVLinkReceived).Value)
}

func (u *unit) pcieTraffic() float64 {
	return max(u.rate(device.PCIeTransmitted).Value, u.rate(device.PCIeReceived).Value)
}

// gpuOf returns a device's GPU, or nil.
func (n *node) gpuOf(dev device.Key) *unit {
	if u := n.devices[dev]; u != nil {
		return n.devices[u.GPUKey()]
	}
	return nil
}
