package report

import (
	"maps"
	"slices"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// HostCounters has the host's CPU, memory and disk counters at one time. What could not be read is empty.
type HostCounters struct {
	name     string
	physical int
	cores    []cpu.TimesStat
	memory   *mem.VirtualMemoryStat
	disks    map[string]disk.IOCountersStat
}

// since returns the host's figures for the seconds that have passed since before was read.
func (h *HostCounters) since(before *HostCounters, seconds float64) Host {
	count := func(n int) *int64 {
		if n == 0 {
			return nil
		}
		return new(int64(n))
	}
	out := Host{Name: h.name, LogicalCPUs: count(len(h.cores)), PhysicalCPUs: count(h.physical), Cores: []*float64{}, Disks: []Disk{}}
	var all cpuTime
	for i, core := range h.cores {
		var spent cpuTime
		if i < len(before.cores) && before.cores[i].CPU == core.CPU {
			now, then := timeOf(core), timeOf(before.cores[i])
			spent = cpuTime{max(now.busy-then.busy, 0), max(now.waiting-then.waiting, 0), max(now.idle-then.idle, 0)}
		}
		all = cpuTime{all.busy + spent.busy, all.waiting + spent.waiting, all.idle + spent.idle}
		out.Cores = append(out.Cores, spent.fraction(spent.busy))
	}
	out.CPU, out.IOWait = all.fraction(all.busy), all.fraction(all.waiting)
	if m := h.memory; m != nil && m.Total > 0 {
		out.MemoryUsed, out.MemoryTotal = new(int64(m.Total-m.Available)), new(int64(m.Total))
	}
	for _, name := range slices.Sorted(maps.Keys(h.disks)) {
		now := h.disks[name]
		then, known := before.disks[name]
		rate := func(now, then uint64, unit float64) *float64 {
			if !known || now < then {
				return nil
			}
			return rounded(float64(now-then) * unit / seconds)
		}
		d := Disk{
			Name:    device.Text(name, device.MaxName),
			Read:    integer(rate(now.ReadBytes, then.ReadBytes, 1)),
			Written: integer(rate(now.WriteBytes, then.WriteBytes, 1)),
			Busy:    rate(now.IoTime, then.IoTime, 1e-3), // the kernel counts milliseconds
		}
		if d.Busy != nil {
			*d.Busy = min(*d.Busy, 1)
		}
		out.Disks = append(out.Disks, d)
	}
	return out
}

type cpuTime struct{ busy, waiting, idle float64 }

// timeOf sums a core's times. It leaves out guest time, which the kernel also counts as user time.
func timeOf(t cpu.TimesStat) cpuTime {
	return cpuTime{t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal, t.Iowait, t.Idle}
}

func (t cpuTime) fraction(part float64) *float64 {
	return rounded(part / (t.busy + t.waiting + t.idle))
}
