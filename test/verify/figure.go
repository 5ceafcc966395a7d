package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// figure is a quantity that is compared, in nvidia-smi's unit.
type figure struct {
	metric    string
	attribute string  // the key that picks among the metric's points, if it has several
	value     string  // of that attribute
	scale     float64 // from the metric's unit to unit
	unit      string
	field     string // of nvidia-smi --query-gpu, if it has one
	tolerance tolerance
}

// tolerance allows the larger of an absolute difference and a fraction of the expected value.
type tolerance struct {
	absolute, relative float64
}

func (t tolerance) around(want float64) float64 { return max(t.absolute, t.relative*math.Abs(want)) }

func (f figure) String() string {
	if f.value == "" {
		return f.metric
	}
	return f.metric + "{" + f.value + "}"
}

var (
	utilization = figure{"hw.gpu.utilization", "hw.gpu.task", "general", 100, "%", "utilization.gpu", tolerance{absolute: 5}}
	memoryUsed  = figure{"hw.gpu.memory.usage", "", "", 1.0 / mib, "MiB", "memory.used", tolerance{absolute: 8}}

	smiFigures = []figure{
		utilization,
		{"nvidia.gpu.memory.bandwidth.utilization", "", "", 100, "%", "utilization.memory", tolerance{absolute: 5}},
		memoryUsed,
		{"nvidia.gpu.memory.free", "", "", 1.0 / mib, "MiB", "memory.free", tolerance{absolute: 8}},
		{"hw.gpu.memory.limit", "", "", 1.0 / mib, "MiB", "memory.total", tolerance{absolute: 1}},
		{"hw.power", "", "", 1, "W", "power.draw", tolerance{5, 0.1}},
		{"nvidia.gpu.power.limit", "", "", 1, "W", "enforced.power.limit", tolerance{absolute: 1}},
		{"hw.temperature", "hw.sensor_location", "gpu", 1, "°C", "temperature.gpu", tolerance{absolute: 2}},
		{"nvidia.gpu.clock.frequency", "nvidia.gpu.clock.domain", "sm", 1e-6, "MHz", "clocks.sm", tolerance{30, 0.1}},
		{"nvidia.gpu.clock.frequency", "nvidia.gpu.clock.domain", "memory", 1e-6, "MHz", "clocks.mem", tolerance{30, 0.1}},
	}

	processCount       = figure{"nvidia.gpu.process.count", "", "", 1, "", "", tolerance{}}
	processMemory      = figure{"nvidia.gpu.process.memory.usage", "", "", 1.0 / mib, "MiB", "", tolerance{absolute: 8}}
	processUtilization = figure{"nvidia.gpu.process.utilization", "hw.gpu.task", "general", 100, "%", "", tolerance{absolute: 10}}
	pcieReceived       = figure{"nvidia.gpu.pcie.throughput", "network.io.direction", "receive", 1.0 / mib, "MiB/s", "", tolerance{relative: 0.25}}

	allFigures = slices.Concat(smiFigures, []figure{processCount, processMemory, processUtilization, pcieReceived})
)

// series is a figure of the device, whose pid is 0, or of one process.
type series struct {
	figure figure
	pid    int64
}

// view holds one source's readings over a window.
type view map[series][]float64

func (v *view) add(f figure, pid int64, value float64) {
	if *v == nil {
		*v = view{}
	}
	(*v)[series{f, pid}] = append((*v)[series{f, pid}], value)
}

// mean is NaN for a figure that was never given.
func (v view) mean(f figure, pid int64) float64 { return mean(v[series{f, pid}]) }

// processes returns the PIDs by rising memory. That order tells the jobs apart, since in a container
// the driver's PIDs are not the ones that this process sees.
func (v view) processes() []int64 {
	var pids []int64
	for s := range maps.Keys(v) {
		if s.figure == processMemory {
			pids = append(pids, s.pid)
		}
	}
	slices.SortFunc(pids, func(a, b int64) int {
		return cmp.Or(cmp.Compare(v.mean(processMemory, a), v.mean(processMemory, b)), cmp.Compare(a, b))
	})
	return pids
}

// ofJob returns a figure of the process that is the i-th by memory, or NaN.
func (v view) ofJob(f figure, i int) float64 {
	if pids := v.processes(); i < len(pids) {
		return v.mean(f, pids[i])
	}
	return math.NaN()
}

func mean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
