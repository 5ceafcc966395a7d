package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/internal/workload"
)

// Machine is where to look.
type Machine struct {
	Root, KubeletSocket string
	// Library is the file that was loaded, or "".
	Library string
}

func check(name string, err error, detail, fix string) Check {
	if err != nil {
		return Check{Name: name, Detail: device.Text(err.Error(), device.MaxPath), Fix: fix}
	}
	return Check{Name: name, OK: true, Detail: device.Text(detail, device.MaxPath)}
}

func (m Machine) driverChecks(snapshot *device.Snapshot) []Check {
	status := snapshot.Driver
	if status.State == device.DriverNoLibrary {
		return []Check{check("library", errors.New(status.Cause), "", nvml.Vendor{}.Remedy(status.State))}
	}
	var failure error
	if status.State != device.DriverOK {
		failure = &status
	}
	version := "connected"
	if len(snapshot.Devices) > 0 && snapshot.Devices[0].DriverVersion != "" {
		version = snapshot.Devices[0].DriverVersion
	}
	return []Check{check("library", nil, cmp.Or(m.Library, "not loaded yet"), ""), check("driver", failure, version, nvml.Vendor{}.Remedy(status.State))}
}

// countCheck does not compare with the bus from a container, which may have been given only some of the GPUs.
func (m Machine) countCheck(snapshot *device.Snapshot) Check {
	count, onBus := snapshot.GPUCount.Value, snapshot.PCICount
	detail := fmt.Sprint(count, " in NVML")
	if onBus.OK {
		detail += fmt.Sprint(", ", onBus.Value, " on the PCI bus")
	}
	var failure error
	if count == 0 || count < onBus.Value && workload.InHostNamespace(m.Root) {
		failure = errors.New(detail)
	}
	fix := "Look for NVRM lines in the kernel log: a GPU may have failed to come up."
	if snapshot.Driver.State != device.DriverOK {
		fix = ""
	}
	return check("GPUs", failure, detail, fix)
}

func (m Machine) accessChecks() []Check {
	var foreign error
	if !workload.InHostNamespace(m.Root) {
		foreign = errors.New("not the host's")
	}
	// PID 1 is root's, so it shows what can be read of other users' processes.
	_, stat := os.ReadFile(filepath.Join(m.Root, "proc/1/stat"))
	_, exe := os.Readlink(filepath.Join(m.Root, "proc/1/exe"))
	details := check("executables", exe, "readable", "Other users' executable paths and HAMi quotas are left out. "+workload.DetailsRemedy(m.Root))
	details.Optional = true
	log, kernel := kernellog.Open(m.Root, kernellog.Position{}, func(kernellog.Record) {})
	if kernel == nil {
		log.Close()
	}
	return []Check{
		check("PID namespace", foreign, "the host's", workload.NamespaceRemedy),
		check("/proc", stat, "all processes are visible", "Mount the host's /proc under the root path. "+workload.HiddenRemedy),
		details,
		check("kernel log", kernel, "readable", kernellog.Remedy),
		m.kubeletCheck(),
	}
}

func (m Machine) kubeletCheck() Check {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	err := workload.CheckKubelet(ctx, filepath.Join(m.Root, m.KubeletSocket))
	if m.KubeletSocket == "" || errors.Is(err, fs.ErrNotExist) {
		return check("kubelet", nil, "none here", "")
	}
	return check("kubelet", err, "answers", workload.KubeletRemedy)
}
