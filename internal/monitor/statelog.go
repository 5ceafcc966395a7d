package monitor

import (
	"errors"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
)

// stateLog logs each lasting state once, when it begins, and not in every collection.
type stateLog struct {
	vendor device.Vendor
	cfg    *Config
	log    *zap.Logger

	// The rest is what has been logged.
	driver               device.Opt[device.DriverStatus]
	failing              map[device.Key]bool
	absentReadings       [device.Failed + 1]device.Set
	missingChildren      [device.Failed + 1]bool
	unmatchedEntries     map[string]bool
	slowDisk, slowDriver bool
}

func newStateLog(vendor device.Vendor, cfg *Config, log *zap.Logger) *stateLog {
	return &stateLog{vendor: vendor, cfg: cfg, log: log, failing: map[device.Key]bool{}, unmatchedEntries: map[string]bool{}}
}

func (s *stateLog) note(snapshot *device.Snapshot, answers []device.Answer) {
	s.noteDriver(snapshot)
	if snapshot.Driver.State != device.DriverOK {
		return
	}
	for i := range answers {
		if s.cfg.Devices.Takes(answers[i].Identity) {
			s.noteGPU(&answers[i])
		}
	}
	for _, entry := range snapshot.Unmatched {
		if !s.unmatchedEntries[entry.String()] {
			s.unmatchedEntries[entry.String()] = true
			s.log.Warn("An entry of devices.include or devices.exclude matches no GPU", zap.Stringer("entry", entry))
		}
	}
}

func (s *stateLog) noteDriver(snapshot *device.Snapshot) {
	status := snapshot.Driver
	if before, logged := s.driver.Get(); logged && before.State == status.State && before.Upgraded == status.Upgraded {
		return
	}
	s.driver = device.Some(status)
	if status.State == device.DriverOK {
		s.log.Info("Connected to the "+s.vendor.Name()+" driver", zap.Int("gpus", snapshot.GPUCount.Value))
	} else {
		s.log.Warn("The "+s.vendor.Name()+" driver cannot be used. "+s.vendor.Remedy(status.State),
			zap.Stringer("state", status.State), zap.String("cause", status.Cause))
	}
	if s.cfg.OnStatus != nil {
		s.cfg.OnStatus(status)
	}
}

// noteDisk logs, once, that a save has taken longer than a whole interval.
func (s *stateLog) noteDisk(stuck bool) {
	if stuck && !s.slowDisk {
		s.slowDisk = true
		s.log.Warn("The state directory does not answer. "+withoutState, zap.String("directory", s.cfg.StateDirectory))
	}
}

func (s *stateLog) noteGPU(a *device.Answer) {
	if errors.Is(a.Err, device.ErrPending) && !s.slowDriver {
		s.slowDriver = true
		s.log.Warn("The driver takes longer than the timeout to read a GPU. Its readings come late, with their true times.")
	}
	if device.NoEvidence(a.Err) {
		return
	}
	if a.Err != nil {
		if !s.failing[a.Key] {
			s.failing[a.Key] = true
			s.log.Warn("A GPU cannot be read. "+s.vendor.UnreadableGPURemedy(),
				zap.Int("index", a.Index), zap.String("uuid", string(a.Key)), zap.Error(a.Err))
		}
		return
	}
	// A GPU that failed from the start was logged under its index.
	if placeholder := inventory.IndexPlaceholder(a.Index).Key; s.failing[a.Key] || s.failing[placeholder] {
		delete(s.failing, a.Key)
		delete(s.failing, placeholder)
		s.log.Info("A GPU answers again", zap.Int("index", a.Index), zap.String("uuid", string(a.Key)))
	}
	for i := range a.Devices {
		s.noteFaults(&a.Devices[i])
	}
}

var faultReasons = []struct {
	fault  device.Fault
	level  zapcore.Level
	reason string
}{
	{device.Unsupported, zap.InfoLevel, "because the GPU does not offer them"},
	{device.Missing, zap.InfoLevel, "because the driver is too old for them"},
	{device.Forbidden, zap.WarnLevel, "for lack of permission. "},
	{device.Rejected, zap.WarnLevel, "because the driver's answer cannot be true"},
	{device.Failed, zap.WarnLevel, "because their driver call failed"},
}

// noteFaults names each absent reading once for the host, with the first device that lacks it.
func (s *stateLog) noteFaults(dev *device.Device) {
	for _, f := range faultReasons {
		write := func(what string, fields ...zap.Field) {
			message := "Some " + what + " are left out " + f.reason
			if f.fault == device.Forbidden {
				message += s.vendor.ReadingRemedy(f.fault)
			}
			s.log.Log(f.level, message, append([]zap.Field{zap.String("uuid", string(dev.Key))}, fields...)...)
		}
		if dev.ChildrenFault == f.fault && !s.missingChildren[f.fault] {
			s.missingChildren[f.fault] = true
			write("MIG devices")
		}
		// It is no news that a MIG device lacks most readings.
		if dev.Kind == device.MIG && f.fault == device.Unsupported || !slices.Contains(dev.Faults[:], f.fault) {
			continue
		}
		if news := dev.With(f.fault).Without(s.absentReadings[f.fault]); !news.Empty() {
			s.absentReadings[f.fault] = s.absentReadings[f.fault].Or(news)
			write("readings", zap.Stringer("readings", news))
		}
	}
}
