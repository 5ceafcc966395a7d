//go:build linux && cgo

package driver

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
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

// clientLists is what a device keeps between two listings of its processes.
type clientLists struct {
	entries []nvml.ProcessInfo
	samples []nvml.ProcessUtilizationSample
	// cursor is the newest utilization timestamp seen, on a clock of the driver's choosing.
	cursor uint64
}

// callSlack is how long a call may take before its timestamps look like junk, in microseconds.
const callSlack = 60e6

// validPID holds the kernel's limit, PID_MAX_LIMIT.
func validPID(pid uint32) bool { return pid > 0 && pid <= 1<<22 }

// Clients implements gpu.Handle.
func (d *device) Clients(want gpu.Set, out *gpu.Sheet) gpu.Clients {
	want = want.Without(d.never)
	if !want.Has(gpu.ProcessCount) {
		return gpu.Clients{}
	}
	var (
		clients gpu.Clients
		at      = map[uint32]int{}
		worst   gpu.Fault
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
		if i == 0 || fault > gpu.Missing {
			worst = max(worst, fault)
		}
		for _, e := range entries {
			if !validPID(e.Pid) {
				junk = true
				continue
			}
			if _, listed := at[e.Pid]; !listed {
				at[e.Pid] = len(clients.List)
				clients.List = append(clients.List, gpu.Usage{PID: int(e.Pid)})
			}
			usage := &clients.List[at[e.Pid]]
			usage.MPSClient = usage.MPSClient || list.mps
			// Each list gives a process's whole memory, so the figures are not added.
			if memory, ok := byteCount.convert(within(e.UsedGpuMemory, d.total)); ok {
				usage.Memory = gpu.Some(max(usage.Memory.Value, memory))
			}
		}
	}
	out.Time(gpu.SetOf(gpu.ProcessCount), began)
	if worst == gpu.NoFault && junk && len(clients.List) == 0 {
		worst = gpu.Rejected
	}
	if worst == gpu.NoFault {
		out.Put(gpu.ProcessCount, float64(len(clients.List)))
	} else {
		out.Fail(gpu.SetOf(gpu.ProcessCount), worst)
	}
	if want.Has(gpu.ProcessUtilization) && len(clients.List) > 0 {
		d.addActivity(&clients, at, out)
	}
	return clients
}

// addActivity gives each process its utilization. The driver leaves idle processes out.
func (d *device) addActivity(clients *gpu.Clients, at map[uint32]int, out *gpu.Sheet) {
	const symbol = "nvmlDeviceGetProcessUtilization"
	defer out.Time(gpu.SetOf(gpu.ProcessUtilization), time.Now())
	// No clock that the driver uses is ahead of the wall clock. A cursor that is,
	// because the clock was set back, would hide every sample.
	horizon := uint64(time.Now().Add(time.Second).UnixMicro())
	if d.clients.cursor > horizon {
		d.clients.cursor = 0
	}
	var samples []nvml.ProcessUtilizationSample
	if fault := d.call(symbol, 0, func() (ret nvml.Return) {
		if samples, ret = d.listActivity(symbol); ret == nvml.ERROR_NOT_FOUND {
			return nvml.SUCCESS
		}
		return ret
	}); fault != gpu.NoFault {
		out.Fail(gpu.SetOf(gpu.ProcessUtilization), fault)
		return
	}
	type sum struct {
		general, encoder, decoder, samples float64
		junk                               bool
	}
	sums := make([]sum, len(clients.List))
	since := d.clients.cursor
	for _, s := range samples {
		if !validPID(s.Pid) || s.TimeStamp <= since {
			continue
		}
		i, listed := at[s.Pid]
		switch junk := max(s.SmUtil, s.MemUtil, s.EncUtil, s.DecUtil) > 100 || s.TimeStamp > horizon+callSlack; {
		case !listed:
			clients.Strays = clients.Strays || !junk
		case junk:
			sums[i].junk = true
		default:
			t := &sums[i]
			t.general, t.encoder, t.decoder = t.general+float64(s.SmUtil), t.encoder+float64(s.EncUtil), t.decoder+float64(s.DecUtil)
			t.samples++
			d.clients.cursor = max(d.clients.cursor, s.TimeStamp)
		}
	}
	total := 0.0
	for i, t := range sums {
		usage := &clients.List[i]
		// With no sample, an MPS client may still be busy: its work can be charged to the server.
		if t.samples == 0 && (t.junk || usage.MPSClient) {
			continue
		}
		scale := 100 * max(t.samples, 1)
		usage.Utilization = gpu.Some(gpu.Tasks{General: t.general / scale, Encoder: t.encoder / scale, Decoder: t.decoder / scale})
		total += t.general / scale
	}
	out.Put(gpu.ProcessUtilization, total)
}
