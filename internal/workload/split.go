package workload

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// meters turns the devices' totals into what each interval adds, and splits that between the claims.
type meters struct {
	// earlier has the devices that the last collection observed.
	earlier map[device.Key]meter
	energy  map[device.Key]*energyMeter // by GPU
}

type meter struct {
	at   time.Time
	busy device.Opt[float64]
}

type energyMeter struct {
	total, unattributed float64
}

// part is a device that can be held: a whole GPU or a MIG device.
type part struct {
	device *device.Device
	claims []*claim
	share  device.Opt[float64]
	// seconds is 0 unless the device was observed at both ends of the interval.
	seconds float64
	busy    device.Opt[float64]
}

// split sets every claim's spent, and returns each GPU's unattributed energy so far.
func (m *meters) split(now time.Time, devices []device.Device, claims map[*device.Device][]*claim) (nobody []device.Holding) {
	parts, current := map[device.Key][]*part{}, map[device.Key]meter{}
	for i := range devices {
		dev := &devices[i]
		if !observed(dev) {
			continue
		}
		p, whole := &part{device: dev, claims: claims[dev], share: device.Some(1.0)}, dev.Key
		if dev.Kind == device.MIG {
			p.share, whole = dev.Opt(device.Share), dev.Parent
		}
		busy := dev.Opt(device.BusyTime)
		p.busy.OK = busy.OK
		if before, ok := m.earlier[dev.Key]; ok {
			p.seconds = now.Sub(before.at).Seconds()
			if busy.OK && before.busy.OK {
				p.busy.Value = max(busy.Value-before.busy.Value, 0)
			}
		}
		current[dev.Key] = meter{now, busy}
		parts[whole] = append(parts[whole], p)
	}
	m.earlier = current

	for i := range devices {
		whole := &devices[i]
		if whole.Kind == device.MIG {
			continue
		}
		splitBusyTime(parts[whole.Key])
		energy := m.readEnergy(whole)
		left := energy.Value
		shares := 0.0
		for _, p := range parts[whole.Key] {
			shares += p.share.Value
		}
		for _, p := range parts[whole.Key] {
			// Shares can add up to more than the GPU in a listing made while it was reconfigured.
			p.share.Value /= max(shares, 1)
			left -= p.splitHolding(energy)
		}
		if energy.OK {
			meter := m.energy[whole.Key]
			meter.unattributed += max(left, 0)
			nobody = append(nobody, device.Holding{Device: whole.Key, Spent: device.Spent{Energy: device.Some(meter.unattributed)}})
		}
	}
	return nobody
}

func (m *meters) readEnergy(dev *device.Device) device.Opt[float64] {
	total, ok := dev.Get(device.Energy)
	if !ok {
		return device.Opt[float64]{}
	}
	if m.energy[dev.Key] == nil {
		m.energy[dev.Key] = &energyMeter{total: total}
	}
	meter := m.energy[dev.Key]
	growth := total - meter.total
	meter.total = total
	return device.Some(growth)
}

// splitBusyTime gives each claim its own utilization, scaled down where they add up to more than the device did.
func splitBusyTime(parts []*part) {
	for _, p := range parts {
		if p.device.Kind == device.MIG {
			p.splitInstance(parts)
			continue
		}
		asked := 0.0
		for _, c := range p.claims {
			asked += c.utilization.Value * p.seconds
		}
		scale := 1.0
		if given := min(p.busy.Value, p.seconds); asked > given {
			scale = given / asked
		}
		for _, c := range p.claims {
			if c.utilization.OK && p.busy.OK {
				c.spent.BusyTime = device.Some(c.utilization.Value * p.seconds * scale)
			}
		}
	}
}

// splitInstance gives a GPU instance's activity to a workload that is alone on it. The driver has none by process.
func (p *part) splitInstance(all []*part) {
	for _, c := range p.claims {
		if len(c.processes) == 0 && c.utilization.OK {
			c.spent.BusyTime = device.Some(0.0)
		}
	}
	mig := p.device.Instance
	if !mig.First {
		return
	}
	var active []*claim
	held := 0.0
	for _, sibling := range all {
		for _, c := range sibling.claims {
			if sibling.device.Instance.GPUInstance != mig.GPUInstance || len(c.processes) == 0 {
				continue
			}
			if active = append(active, c); c.who.Key() != active[0].who.Key() {
				return
			}
			held += sibling.seconds * sibling.share.Value
		}
	}
	if len(active) > 0 {
		active[0].utilization = p.device.Opt(device.Utilization)
		// It cannot have worked more than the compute instances that it is on.
		active[0].spent.BusyTime = device.Opt[float64]{Value: min(p.busy.Value, held), OK: p.busy.OK}
	}
}

// splitHolding divides the part's GPU-seconds and its share of the GPU's energy, and returns the energy given out.
func (p *part) splitHolding(energy device.Opt[float64]) (given float64) {
	if !p.share.OK {
		return 0
	}
	held, own := p.seconds*p.share.Value, energy.Value*p.share.Value
	holders, busy, vacated := 0.0, 0.0, 0.0
	for _, c := range p.claims {
		vacated = max(vacated, c.stayed())
	}
	for _, c := range p.claims {
		busy += c.spent.BusyTime.Value
		c.presence = c.presenceAfter(vacated)
		holders += c.presence
	}
	holders = max(holders, 1) // what a holder that has gone leaves is nobody's
	for _, c := range p.claims {
		fraction := 0.0
		if c.holder {
			c.spent.GPUTime = device.Some(held * c.presence / holders)
		}
		if held > 0 {
			fraction = c.spent.BusyTime.Value / max(held, busy)
			fraction += max(1-busy/held, 0) * c.presence / holders
		}
		c.spent.Energy = device.Opt[float64]{Value: own * fraction, OK: energy.OK}
		given += own * fraction
	}
	return given
}
