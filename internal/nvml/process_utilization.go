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

// activity adds up what each process did since the last collection. The driver keeps only device.ActivitySpan of that,
// so a longer interval is read in several parts.
type activity struct {
	// samples is the buffer for the driver's list.
	samples []nvml.ProcessUtilizationSample
	// cursor is the newest timestamp seen, in microseconds. Drivers count them either from boot or from the epoch.
	cursor uint64
	// deviceStamp is a timestamp of the GPU's own utilization. It is on the same clock, and so shows which that is
	// before any process has worked.
	deviceStamp uint64
	// lastRead is when the last part ended, and seconds how long the parts are together.
	lastRead time.Time
	seconds  float64
	// drained is true if DrainActivity has read a part of this interval.
	drained bool
	byPID   map[uint32]processWork
}

// processWork is what one process did in the interval.
type processWork struct {
	// busy is in seconds.
	busy device.Tasks
	// presentUntil is how many seconds into the interval the process is known to have existed.
	presentUntil float64
	// sampled is true if the process has a valid sample, and invalid if it has an impossible one.
	sampled, invalid bool
}

// longestCallMicroseconds is how far after the start of a call a sample's timestamp may lie and still be believed.
const longestCallMicroseconds = 60e6

// DrainActivity implements device.Handle.
func (d *handle) DrainActivity() {
	if !d.excluded.Has(device.ProcessUtilization) && d.readActivity() == device.NoFault {
		d.activity.drained = true
	}
}

// readActivity reads one part of the interval.
func (d *handle) readActivity() device.Fault {
	const symbol = "nvmlDeviceGetProcessUtilization"
	a, now := &d.activity, time.Now()
	// No clock that the driver uses is ahead of the wall clock. A cursor that is,
	// because the clock was set back, would hide every sample.
	latest := uint64(now.Add(time.Second).UnixMicro())
	if a.cursor > latest {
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
		a.add(samples, latest+longestCallMicroseconds, min(now.Sub(a.lastRead), device.ActivitySpan).Seconds())
		a.lastRead = now
		if len(samples) == 0 {
			a.skipTo(now)
		}
	}
	return fault
}

// skipTo moves the cursor past an idle time. Otherwise the driver would include that time in its next mean. The wall
// clock can serve as a cursor only if the driver's timestamps have been seen to count from the epoch.
func (a *activity) skipTo(now time.Time) {
	if wall := uint64(now.UnixMicro()); max(a.cursor, a.deviceStamp) > wall/2 {
		a.cursor = wall
	}
}

// add takes the samples of a part that lasted some seconds. All samples of one process have the same weight, and those
// stamped after latest are invalid.
func (a *activity) add(samples []nvml.ProcessUtilizationSample, latest uint64, seconds float64) {
	if a.byPID == nil {
		a.byPID = map[uint32]processWork{}
	}
	since, counts := a.cursor, map[uint32]float64{}
	samples = slices.DeleteFunc(samples, func(s nvml.ProcessUtilizationSample) bool {
		if !validPID(s.Pid) || s.TimeStamp <= since {
			return true
		}
		if max(s.SmUtil, s.MemUtil, s.EncUtil, s.DecUtil) > 100 || s.TimeStamp > latest {
			w := a.byPID[s.Pid]
			w.invalid = true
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
		w.sampled, w.presentUntil = true, max(w.presentUntil, a.seconds)+weight*float64(s.SmUtil)
		a.byPID[s.Pid], a.cursor = w, max(a.cursor, s.TimeStamp)
	}
	a.seconds += seconds
}

// addActivity gives each process its utilization, and begins a new interval. The driver gives no sample for an idle
// process, so a listed process without one gets 0.
func (d *handle) addActivity(clients *device.Clients, out *device.ResultWriter) {
	a := &d.activity
	defer func() {
		clear(a.byPID)
		a.lastRead, a.seconds, a.drained = time.Now(), 0, false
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
		if !w.sampled && (w.invalid || usage.MPSClient) {
			continue
		}
		usage.Utilization = device.Some(device.Tasks{
			General: mean(w.busy.General), Encoder: mean(w.busy.Encoder), Decoder: mean(w.busy.Decoder),
		})
		total += usage.Utilization.Value.General
	}
	out.Put(device.ProcessUtilization, total)
	// The remaining processes have worked but are not listed.
	for _, pid := range slices.Sorted(maps.Keys(a.byPID)) {
		if w := a.byPID[pid]; w.sampled {
			clients.Strays = true
			if a.drained {
				clients.Departed = append(clients.Departed, device.Departure{
					PID: int(pid), Present: mean(w.presentUntil), Utilization: mean(w.busy.General),
				})
			}
		}
	}
}
