package nvidiagpureceiver

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// resources builds the resource of a host, a device, a process or a workload. What is not known gets no attribute.
type resources struct {
	rb       *metadata.ResourceBuilder
	hostName string
	vendor   device.Vendor
}

func iso8601(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func setText(set func(string), value string) {
	if value != "" {
		set(value)
	}
}

func setNumber(set func(int64), value device.Opt[int]) {
	if value.OK {
		set(int64(value.Value))
	}
}

func (r resources) host() pcommon.Resource {
	r.rb.SetHostName(r.hostName)
	return r.rb.Emit()
}

func (r resources) device(id *device.Identity) pcommon.Resource {
	rb := r.rb
	setText(rb.SetHwID, string(id.Key))
	if id.Kind != device.NetworkPort {
		rb.SetHwVendor(r.vendor.Name())
	}
	setText(rb.SetHwName, id.Name)
	setText(rb.SetHwModel, id.Model)
	setText(rb.SetHwDriverVersion, id.DriverVersion)
	setText(rb.SetHwFirmwareVersion, id.Firmware)
	setText(rb.SetHwSerialNumber, id.Serial)
	setNumber(rb.SetNvidiaGpuIndex, device.Opt[int]{Value: id.Index, OK: id.Index >= 0})
	setNumber(rb.SetNvidiaGpuMinorNumber, id.Minor)
	setText(rb.SetNvidiaGpuPciBusID, id.BusID)
	setText(rb.SetNvidiaGpuArchitecture, id.Architecture)
	if id.Unified {
		rb.SetNvidiaGpuUnifiedMemory(true)
	}
	if id.Partitioned {
		rb.SetNvidiaGpuMigEnabled(true)
	}
	if mig := id.Instance; id.Kind == device.MIG {
		rb.SetHwParent(string(id.Parent))
		setText(rb.SetNvidiaGpuMigProfile, mig.Profile)
		rb.SetNvidiaGpuMigGpuInstanceID(int64(mig.GPUInstance))
		rb.SetNvidiaGpuMigComputeInstanceID(int64(mig.ComputeInstance))
	}
	return r.host()
}

func (r resources) process(p *device.Process) pcommon.Resource {
	rb := r.rb
	rb.SetProcessPid(int64(p.PID))
	if started, ok := p.Started.Get(); ok {
		rb.SetProcessCreationTime(iso8601(started))
	}
	setNumber(rb.SetProcessVpid, p.InnerPID)
	setText(rb.SetProcessExecutableName, p.Name)
	setText(rb.SetProcessExecutablePath, p.Path)
	setText(rb.SetProcessOwner, p.Owner)
	setText(rb.SetProcessCommandLine, p.CommandLine)
	setText(rb.SetContainerID, p.ContainerID)
	if p.MPSServer {
		rb.SetNvidiaGpuMpsRole("server")
	} else if slices.ContainsFunc(p.Uses, func(u device.Use) bool { return u.MPSClient }) {
		rb.SetNvidiaGpuMpsRole("client")
	}
	return r.workload(&p.Workload)
}

func (r resources) workload(w *device.WorkloadIdentity) pcommon.Resource {
	rb := r.rb
	rb.SetNvidiaGpuWorkloadKind(w.Kind.String())
	rb.SetNvidiaGpuWorkloadID(w.ID)
	setText(rb.SetUserName, w.User)
	setText(rb.SetK8sNamespaceName, w.Namespace)
	setText(rb.SetK8sPodName, w.Pod)
	setText(rb.SetK8sContainerName, w.Container)
	setText(rb.SetK8sPodUID, w.PodUID)
	setText(rb.SetContainerID, w.ContainerID)
	setText(rb.SetSlurmJobID, w.SlurmJob)
	setText(rb.SetSlurmJobSluid, w.SLUID)
	setText(rb.SetContainerName, w.ContainerName)
	setText(rb.SetSlurmJobName, w.JobName)
	setText(rb.SetSlurmAccount, w.Account)
	setText(rb.SetSlurmPartition, w.Partition)
	setText(rb.SetSlurmJobArrayID, w.ArrayID)
	setText(rb.SetSystemdUnitName, w.Unit)
	return r.host()
}
