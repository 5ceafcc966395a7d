package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// check returns a check that passed with detail if err is nil, and otherwise one that failed with err and fix.
func check(name string, err error, detail, fix string) Check {
	if err != nil {
		return Check{Name: name, Detail: device.Text(err.Error(), device.MaxPath), Fix: fix}
	}
	return Check{Name: name, OK: true, Detail: device.Text(detail, device.MaxPath)}
}

// driverChecks checks the library and, if there is one, the driver.
func driverChecks(host Host, vendor device.Vendor, snapshot *device.Snapshot) []Check {
	status := snapshot.Driver
	if status.State == device.DriverNoLibrary {
		return []Check{check("library", errors.New(status.Cause), "", vendor.Remedy(status.State))}
	}
	var failure error
	if status.State != device.DriverOK {
		failure = &status
	}
	version := "connected"
	if len(snapshot.Devices) > 0 && snapshot.Devices[0].DriverVersion != "" {
		version = snapshot.Devices[0].DriverVersion
	}
	return []Check{
		check("library", nil, cmp.Or(host.Library, "not loaded yet"), ""),
		check("driver", failure, version, vendor.Remedy(status.State)),
	}
}

// collectorChecks says whether the Collector's verdicts could be read. There is no check if it has given none in this boot.
func collectorChecks(verdicts *collector.Verdicts) []Check {
	if verdicts.Err == nil && !verdicts.Age.OK {
		return nil
	}
	detail := fmt.Sprint("its last collection was ", verdicts.Age.Value.Round(time.Second), " ago")
	const fix = "Check --state-directory and the Collector's log. Faults that only the Collector knows of are not shown."
	return []Check{check("Collector", verdicts.Err, detail, fix)}
}

// countCheck fails if the driver has no GPU, or fewer than the PCI bus. In a container fewer are no fault, since it may
// have been given only some.
func countCheck(host Host, vendor device.Vendor, snapshot *device.Snapshot) Check {
	count, onBus := snapshot.GPUCount.Value, snapshot.PCICount
	detail := fmt.Sprint(count, " in ", vendor.LibraryName())
	if onBus.OK {
		detail += fmt.Sprint(", ", onBus.Value, " on the PCI bus")
	}
	var failure error
	if someMissing := count < onBus.Value && host.InHostNamespace; count == 0 || someMissing {
		failure = errors.New(detail)
	}
	fix := vendor.MissingGPURemedy()
	if snapshot.Driver.State != device.DriverOK {
		fix = "" // the driver's check has the fix
	}
	return check("GPUs", failure, detail, fix)
}
