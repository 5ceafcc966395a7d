package report

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// AllDevices returns the devices, followed by the GPUs that only the Collector knows of and has found a fault in.
func (s *Snapshot) AllDevices() []device.Device {
	if unseen := s.Collector.Unseen(s.Devices); len(unseen) > 0 {
		return slices.Concat(s.Devices, unseen)
	}
	return s.Devices
}

// HealthOf returns a device's verdict, or nil if it has none. The Collector's conditions are added where they say more
// than gpuwatch's own.
func (s *Snapshot) HealthOf(dev *device.Device) *Health {
	verdict, known := dev.Health.Get()
	shown, conditions := slices.Clone(verdict.Holding), []Condition{}
	for _, c := range shown {
		conditions = append(conditions, Condition{Name: c.Name.String(), Detail: c.Detail})
	}
	for _, f := range s.Collector.FaultsOf(dev) {
		saysAsMuch := func(c device.Condition) bool { return c.Name == f.Name && c.State >= f.State && c.Action >= f.Action }
		if slices.ContainsFunc(shown, saysAsMuch) {
			continue
		}
		shown, known = append(shown, f.Condition), true
		conditions = append(conditions, Condition{f.Name.String(), f.Detail, &Origin{f.Age.Round(time.Second).Seconds(), f.Stale}})
		verdict.State, verdict.Action = max(verdict.State, f.State), max(verdict.Action, f.Action)
	}
	if !known {
		return nil
	}
	return &Health{State: verdict.State.String(), Action: verdict.Action.String(), Conditions: conditions}
}
