//go:build linux && cgo

package nvml

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// processLists names each list's symbols, newest first. Both versions have the same entries.
var processLists = []struct {
	symbols [2]string
	mps     bool
}{
	{[2]string{"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"}, false},
	{[2]string{"nvmlDeviceGetGraphicsRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v2"}, false},
	{[2]string{"nvmlDeviceGetMPSComputeRunningProcesses_v3", "nvmlDeviceGetMPSComputeRunningProcesses_v2"}, true},
}

// validPID holds the kernel's limit, PID_MAX_LIMIT.
func validPID(pid uint32) bool { return pid > 0 && pid <= 1<<22 }

// Clients implements device.Handle.
func (d *handle) Clients(want device.Set, out *device.ResultWriter) device.Clients {
	want = want.Without(d.never)
	if !want.Has(device.ProcessCount) {
		return device.Clients{}
	}
	var (
		clients device.Clients
		at      = map[uint32]int{}
		worst   device.Fault
		junk    bool
		began   = time.Now()
	)
	for i, list := range processLists {
		symbol := list.symbols[0]
		if !d.lib.has(symbol) {
			symbol = list.symbols[1]
		}
		var entries []nvml.ProcessInfo
		fault := d.call(symbol, 0, func() (ret nvml.Return) {
			entries, ret = d.listProcesses(symbol)
			return ret
		})
		// A device with no graphics or no MPS has no such processes.
		if i == 0 || fault > device.Missing {
			worst = max(worst, fault)
		}
		for _, e := range entries {
			if !validPID(e.Pid) {
				junk = true
				continue
			}
			if _, listed := at[e.Pid]; !listed {
				at[e.Pid] = len(clients.List)
				clients.List = append(clients.List, device.Usage{PID: int(e.Pid)})
			}
			usage := &clients.List[at[e.Pid]]
			usage.MPSClient = usage.MPSClient || list.mps
			// Each list gives a process's whole memory, so the figures are not added.
			if memory, ok := byteCount.convert(within(e.UsedGpuMemory, d.total)); ok {
				usage.Memory = device.Some(max(usage.Memory.Value, memory))
			}
		}
	}
	out.Time(device.SetOf(device.ProcessCount), began)
	if worst == device.NoFault && junk && len(clients.List) == 0 {
		worst = device.Rejected
	}
	if worst == device.NoFault {
		out.Put(device.ProcessCount, float64(len(clients.List)))
	} else {
		out.Fail(device.SetOf(device.ProcessCount), worst)
	}
	if want.Has(device.ProcessUtilization) {
		d.addActivity(&clients, out)
	}
	return clients
}
