//go:build linux && cgo

package nvml

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// activity adds up what each process did since the last collection. The driver
// remembers only device.ActivitySpan of it, so a longer interval is read in parts.
type activity struct {
	samples []nvml.ProcessUtilizationSample
	// cursor is the newest timestamp seen, on a clock of the driver's choosing.
	cursor uint64
	// deviceStamp is a timestamp of the GPU's own utilization, which comes from the same ring and clock.
	deviceStamp uint64
	// read is when the last part ended, and seconds how much the parts cover.
	read    time.Time
	seconds float64
	drained bool
	byPID   map[uint32]work
}

// work is what one process did.
type work struct {
	// busy is in seconds.
	busy device.Tasks
	// until is how many seconds into the interval the process is known to have been there.
	until         float64
	sampled, junk bool
}

// callSlack is how long a call may take before its timestamps look like junk, in microseconds.
const callSlack = 60e6

// DrainActivity implements device.Handle.
func (d *handle) DrainActivity() {
	if !d.never.Has(device.ProcessUtilization) && d.readActivity() == device.NoFault {
		d.activity.drained = true
	}
}

// readActivity reads one part of the interval.
func (d *handle) readActivity() device.Fault {
	const symbol = "nvmlDeviceGetProcessUtilization"
	a, now := &d.activity, time.Now()
	// No clock that the driver uses is ahead of the wall clock. A cursor that is,
	// because the clock was set back, would hide every sample.
	horizon := uint64(now.Add(time.Second).UnixMicro())
	if a.cursor > horizon {
		a.cursor = 0
	}
	var samples []nvml.ProcessUtilizationSample
	fault := d.call(symbol, 0, func() (ret nvml.Return) {
		clear(a.samples) // the driver's count can cover entries that it does not write
		samples, ret = readList(&a.samples, 1, func(into []nvml.ProcessUtilizationSample) (int, nvml.Return) {
			return d.lib.binding.ListProcessUtilization(d.nv, a.cursor, into)
		})
		if ret == nvml.ERROR_NOT_FOUND {
			return nvml.SUCCESS
		}
		return ret
	})
	if fault == device.NoFault {
		a.add(samples, horizon+callSlack, min(now.Sub(a.read), device.ActivitySpan).Seconds())
		a.read = now
		if len(samples) == 0 {
			a.skipTo(now)
		}
	}
	return fault
}

// skipTo moves the cursor past a time with no work, which would thin out the next mean. That
// needs the driver's clock to have shown itself to be the wall clock, and not the time since boot.
func (a *activity) skipTo(now time.Time) {
	if wall := uint64(now.UnixMicro()); max(a.cursor, a.deviceStamp) > wall/2 {
		a.cursor = wall
	}
}

// add takes the samples of a part that lasted some seconds. A process's samples count alike.
func (a *activity) add(samples []nvml.ProcessUtilizationSample, latest uint64, seconds float64) {
	if a.byPID == nil {
		a.byPID = map[uint32]work{}
	}
	since, counts := a.cursor, map[uint32]float64{}
	samples = slices.DeleteFunc(samples, func(s nvml.ProcessUtilizationSample) bool {
		if !validPID(s.Pid) || s.TimeStamp <= since {
			return true
		}
		if max(s.SmUtil, s.MemUtil, s.EncUtil, s.DecUtil) > 100 || s.TimeStamp > latest {
			w := a.byPID[s.Pid]
			w.junk = true
			a.byPID[s.Pid] = w
			return true
		}
		counts[s.Pid]++
		return false
	})
	for _, s := range samples {
		w, weight := a.byPID[s.Pid], seconds/100/counts[s.Pid]
		w.busy.General += weight * float64(s.SmUtil)
		w.busy.Encoder += weight * float64(s.EncUtil)
		w.busy.Decoder += weight * float64(s.DecUtil)
		w.sampled, w.until = true, max(w.until, a.seconds)+weight*float64(s.SmUtil)
		a.byPID[s.Pid], a.cursor = w, max(a.cursor, s.TimeStamp)
	}
	a.seconds += seconds
}

// addActivity gives each process its utilization, and begins a new interval. The driver leaves idle processes out.
func (d *handle) addActivity(clients *device.Clients, out *device.ResultWriter) {
	a := &d.activity
	defer func() {
		clear(a.byPID)
		a.read, a.seconds, a.drained = time.Now(), 0, false
	}()
	if len(clients.List) == 0 && !a.drained {
		a.skipTo(time.Now())
		return
	}
	defer out.Time(device.SetOf(device.ProcessUtilization), time.Now())
	// If only the last part fails, the mean is that of the others.
	if fault := d.readActivity(); fault != device.NoFault && !a.drained {
		out.Fail(device.SetOf(device.ProcessUtilization), fault)
		return
	}
	// Rounding hides the error of multiplying by the seconds and dividing by them again.
	mean := func(busy float64) float64 { return math.Round(busy/a.seconds*1e9) / 1e9 }
	total := 0.0
	for i := range clients.List {
		usage := &clients.List[i]
		w := a.byPID[uint32(usage.PID)]
		delete(a.byPID, uint32(usage.PID))
		// With no sample, an MPS client may still be busy: its work can be charged to the server.
		if !w.sampled && (w.junk || usage.MPSClient) {
			continue
		}
		usage.Utilization = device.Some(device.Tasks{General: mean(w.busy.General), Encoder: mean(w.busy.Encoder), Decoder: mean(w.busy.Decoder)})
		total += usage.Utilization.Value.General
	}
	out.Put(device.ProcessUtilization, total)
	for _, pid := range slices.Sorted(maps.Keys(a.byPID)) {
		if w := a.byPID[pid]; w.sampled {
			clients.Strays = true
			if a.drained {
				clients.Departed = append(clients.Departed, device.Departure{PID: int(pid), Present: mean(w.until), Utilization: mean(w.busy.General)})
			}
		}
	}
}
