package report

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// AllDevices returns the devices, followed by the GPUs that only the Collector knows of and has found a fault in.
func (s *Snapshot) AllDevices() []device.Device {
	if unseen := s.Collector.Unseen(s.Devices); len(unseen) > 0 {
		return slices.Concat(s.Devices, unseen)
	}
	return s.Devices
}

// AllPorts is AllDevices for network ports.
func (s *Snapshot) AllPorts() []device.Port {
	return slices.Concat(s.Ports, s.Collector.UnseenPorts(s.Ports))
}

// HealthOf returns a device's verdict, or nil if it has none. The Collector's conditions are added where they say more
// than gpuwatch's own.
func (s *Snapshot) HealthOf(dev *device.Device) *Health {
	return merged(dev.Health, s.Collector.FaultsOf(dev))
}

// HealthOfPort is HealthOf for a network port.
func (s *Snapshot) HealthOfPort(port *device.Port) *Health {
	return merged(port.Health, s.Collector.FaultsOfPort(port))
}

func merged(own device.Opt[device.Verdict], faults []collector.Fault) *Health {
	verdict, known := own.Get()
	shown, conditions := slices.Clone(verdict.Holding), []Condition{}
	for _, c := range shown {
		conditions = append(conditions, Condition{Name: c.Name.String(), Detail: c.Detail, Drains: c.Drains})
	}
	for _, f := range faults {
		saysAsMuch := func(c device.Condition) bool {
			return c.Name == f.Name && c.State >= f.State && c.Action >= f.Action && (c.Drains || !f.Drains)
		}
		if slices.ContainsFunc(shown, saysAsMuch) {
			continue
		}
		shown, known = append(shown, f.Condition), true
		origin := &Origin{f.Age.Round(time.Second).Seconds(), f.Stale}
		conditions = append(conditions, Condition{f.Name.String(), f.Detail, f.Drains, origin})
		verdict.State, verdict.Action = max(verdict.State, f.State), max(verdict.Action, f.Action)
	}
	if !known {
		return nil
	}
	return &Health{State: verdict.State.String(), Action: verdict.Action.String(), Conditions: conditions}
}
