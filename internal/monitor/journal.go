package monitor

import (
	"slices"
	"strconv"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// journal logs each state once, when it begins.
type journal struct {
	vendor   device.Vendor
	log      *zap.Logger
	onStatus func(device.DriverStatus)

	driver    device.Opt[device.DriverStatus]
	failing   map[string]bool
	told      [device.Failed + 1]device.Set
	selectors map[string]bool
}

func (j *journal) note(snapshot *device.Snapshot, answers []device.Answer, selection device.Selection) {
	if j.failing == nil {
		j.failing, j.selectors = map[string]bool{}, map[string]bool{}
	}
	j.noteDriver(snapshot)
	if snapshot.Driver.State != device.DriverOK {
		return
	}
	for _, a := range answers {
		if selection.Takes(a.Identity) {
			j.noteGPU(a)
		}
	}
	for _, entry := range snapshot.Unmatched {
		if !j.selectors[entry.String()] {
			j.selectors[entry.String()] = true
			j.log.Warn("An entry of devices.include or devices.exclude matches no GPU", zap.Stringer("entry", entry))
		}
	}
}

func (j *journal) noteDriver(snapshot *device.Snapshot) {
	status := snapshot.Driver
	if before, told := j.driver.Get(); told && before.State == status.State && before.Upgraded == status.Upgraded {
		return
	}
	j.driver = device.Some(status)
	if status.State == device.DriverOK {
		j.log.Info("Connected to the NVIDIA driver", zap.Int("gpus", snapshot.GPUCount.Value))
	} else {
		j.log.Warn("The NVIDIA driver cannot be used. "+j.vendor.Remedy(status.State), zap.Stringer("state", status.State), zap.String("cause", status.Cause))
	}
	if j.onStatus != nil {
		j.onStatus(status)
	}
}

func (j *journal) noteGPU(a device.Answer) {
	key := strconv.Itoa(a.Index)
	if a.Unlisted {
		key = a.UUID
	}
	if failing := a.Err != nil; failing != j.failing[key] {
		j.failing[key] = failing
		log := j.log.With(zap.Int("index", a.Index), zap.String("uuid", a.UUID))
		if failing {
			log.Warn("A GPU cannot be read. Check it with nvidia-smi, and look for Xid errors in the kernel log.", zap.Error(a.Err))
		} else {
			log.Info("A GPU answers again")
		}
	}
	if a.Err == nil {
		for i := range a.Devices {
			j.noteFaults(&a.Devices[i])
		}
	}
}

var faultNotes = []struct {
	fault   device.Fault
	level   zapcore.Level
	message string
}{
	{device.Unsupported, zap.InfoLevel, "Some readings are left out because the GPU does not offer them"},
	{device.Missing, zap.InfoLevel, "Some readings are left out because the driver is too old for them"},
	{device.Forbidden, zap.WarnLevel, "Some readings are left out for lack of permission. "},
	{device.Rejected, zap.WarnLevel, "Some readings are left out because the driver's answer cannot be true"},
	{device.Failed, zap.WarnLevel, "Some readings are left out because their driver call failed"},
}

// noteFaults names each reading once for the host, with the first device that lacks it.
func (j *journal) noteFaults(dev *device.Device) {
	for _, n := range faultNotes {
		if dev.ChildrenFault == n.fault {
			withList := *dev
			withList.Faults[device.Share], dev = n.fault, &withList
		}
		if dev.Kind == device.MIG && n.fault == device.Unsupported || !slices.Contains(dev.Faults[:], n.fault) {
			continue
		}
		if news := dev.With(n.fault).Without(j.told[n.fault]); !news.Empty() {
			j.told[n.fault] = j.told[n.fault].Or(news)
			if n.fault == device.Forbidden {
				n.message += j.vendor.ForbiddenRemedy()
			}
			j.log.Log(n.level, n.message, zap.String("uuid", dev.UUID), zap.Stringer("readings", news))
		}
	}
}
