//go:build linux && cgo

package nvml

import (
	"time"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// processReadings are the readings that Clients records.
var processReadings = device.SetOf(device.ProcessCount, device.ProcessUtilization)

// processLists names each list's symbols, newest first. Both versions have the same entries.
var processLists = []struct {
	symbols [2]string
	mps     bool
}{
	{[2]string{"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetComputeRunningProcesses_v2"}, false},
	{[2]string{"nvmlDeviceGetGraphicsRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v2"}, false},
	{[2]string{"nvmlDeviceGetMPSComputeRunningProcesses_v3", "nvmlDeviceGetMPSComputeRunningProcesses_v2"}, true},
}

// validPID reports whether Linux could have given out a PID. Its limit is PID_MAX_LIMIT.
func validPID(pid uint32) bool { return pid > 0 && pid <= 1<<22 }

// Clients implements device.Handle.
func (d *handle) Clients(want device.Set, out *device.ResultWriter, giveUp func() bool) device.Clients {
	want = want.Without(d.excluded)
	if !want.Has(device.ProcessCount) {
		return device.Clients{}
	}
	var (
		clients  device.Clients
		position = map[uint32]int{}
		worst    device.Fault
		invalid  bool
		began    = time.Now()
	)
	for i, list := range processLists {
		if giveUp() {
			return device.Clients{}
		}
		symbol := list.symbols[0]
		if !d.lib.binding.Exports(symbol) {
			symbol = list.symbols[1]
		}
		var entries []nvml.ProcessInfo
		fault := d.call(symbol, 0, func() (ret nvml.Return) {
			entries, ret = d.listProcesses(symbol)
			return ret
		})
		// Only the first list, of compute processes, is required. A device that lacks another has no such processes.
		if i == 0 || fault > device.Missing {
			worst = max(worst, fault)
		}
		// Each further call would hold the driver's lock, and so every other GPU, until it has timed out too.
		if fault == device.Failed && d.read.lastReturn == nvml.ERROR_TIMEOUT {
			out.Fail(want.And(processReadings), fault)
			return device.Clients{}
		}
		for _, e := range entries {
			if !validPID(e.Pid) {
				invalid = true
				continue
			}
			if _, listed := position[e.Pid]; !listed {
				position[e.Pid] = len(clients.List)
				clients.List = append(clients.List, device.Usage{PID: int(e.Pid)})
			}
			usage := &clients.List[position[e.Pid]]
			usage.MPSClient = usage.MPSClient || list.mps
			// Each list gives a process's whole memory, so the figures are not added.
			if memory, ok := byteCount.convert(partOf(e.UsedGpuMemory, d.memoryTotal)); ok {
				usage.Memory = device.Some(max(usage.Memory.Value, memory))
			}
		}
	}
	out.Time(device.SetOf(device.ProcessCount), began)
	if worst == device.NoFault && invalid && len(clients.List) == 0 {
		worst = device.Rejected
	}
	if worst == device.NoFault {
		out.Put(device.ProcessCount, float64(len(clients.List)))
	} else {
		out.Fail(device.SetOf(device.ProcessCount), worst)
	}
	if want.Has(device.ProcessUtilization) && !giveUp() {
		d.addActivity(&clients, out)
	}
	return clients
}

// longProcessInfo is the process entry of R535 drivers before 535.98 (XuehaiPan/nvitop#89).
type longProcessInfo struct {
	nvml.ProcessInfo
	protectedMemory uint64
}

// listProcesses returns one of processLists. The entries are good until the next call.
func (d *handle) listProcesses(symbol string) ([]nvml.ProcessInfo, nvml.Return) {
	// The test for long entries reads as far as the third short one, and must not find an earlier list there.
	clear(d.processEntries[:min(len(d.processEntries), 3)])
	entries, ret := readList(&d.processEntries, 2, func(into []nvml.ProcessInfo) (int, nvml.Return) {
		return d.lib.binding.ListProcesses(d.nv, symbol, into)
	})
	if len(entries) < 2 || d.lib.driverBranch() != 535 {
		return entries, ret
	}
	// If the entries are long, a size in whole MiB stands where the second PID should be, and a PID follows it.
	long := unsafe.Slice((*longProcessInfo)(unsafe.Pointer(&entries[0])), len(entries))
	if long[0].protectedMemory%(1<<20) == 0 && validPID(long[1].Pid) {
		for i := range entries {
			entry := long[i].ProcessInfo // copied first, since the two slices overlap
			entries[i] = entry
		}
	}
	return entries, ret
}
