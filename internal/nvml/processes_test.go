//go:build linux && cgo

package nvml

import (
	"fmt"
	"math"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	computeList  = "nvmlDeviceGetComputeRunningProcesses_v3"
	graphicsList = "nvmlDeviceGetGraphicsRunningProcesses_v3"
	mpsList      = "nvmlDeviceGetMPSComputeRunningProcesses_v3"
)

func clientsOf(h device.Handle, want device.Set) (device.Clients, *device.Result) {
	var out device.ResultWriter
	clients := h.Clients(want, &out, func() bool { return false })
	return clients, new(out.Result())
}

var onlyCount = device.SetOf(device.ProcessCount)

func TestProcessListsAreMerged(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.processes = map[string][]nvml.ProcessInfo{
		computeList:  {{Pid: 10, UsedGpuMemory: 100}, {Pid: 0}, {Pid: 11, UsedGpuMemory: math.MaxUint64}},
		graphicsList: {{Pid: 10, UsedGpuMemory: 100}},
		mpsList:      {{Pid: 12, UsedGpuMemory: 7}},
	}
	clients, result := clientsOf(openOne(t, gpu), onlyCount)
	assert.Equal(t, []device.Usage{
		{PID: 10, Memory: device.Some(100.0)}, {PID: 11}, {PID: 12, Memory: device.Some(7.0), MPSClient: true},
	}, clients.List)
	assertValue(t, result, device.ProcessCount, 3)
}

func TestProcessCountIsAbsentUnlessTheListIsComplete(t *testing.T) {
	for _, c := range []struct {
		list string
		ret  nvml.Return
		want device.Fault
	}{
		{graphicsList, nvml.ERROR_NOT_SUPPORTED, device.NoFault},
		{graphicsList, nvml.ERROR_UNKNOWN, device.Failed},
		{computeList, nvml.ERROR_NOT_SUPPORTED, device.Unsupported},
		{mpsList, nvml.ERROR_NO_PERMISSION, device.Forbidden},
	} {
		gpu := newFakeGPU("GPU-a", 1)
		gpu.listRet = map[string]nvml.Return{c.list: c.ret}
		_, result := clientsOf(openOne(t, gpu), onlyCount)
		assert.Equal(t, c.want, result.Faults[device.ProcessCount], "%v", c)
		assert.Equal(t, c.want == device.NoFault, result.Present().Has(device.ProcessCount), "%v", c)
	}
}

func TestOlderProcessListIsUsedWhereTheNewerIsMissing(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.processes = map[string][]nvml.ProcessInfo{"nvmlDeviceGetComputeRunningProcesses_v2": {{Pid: 10}}}
	n := connect(t, gpu)
	n.missing = []string{computeList}
	_, result := clientsOf(n.open(0, nil), onlyCount)
	assertValue(t, result, device.ProcessCount, 1)
}

func TestLongProcessListIsReadUpToABound(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	entries := make([]nvml.ProcessInfo, longestList+1)
	for i := range entries {
		entries[i].Pid = uint32(i + 1)
	}
	h := openOne(t, gpu)
	gpu.processes = map[string][]nvml.ProcessInfo{computeList: entries[:longestList]}
	_, result := clientsOf(h, onlyCount)
	assertValue(t, result, device.ProcessCount, longestList)
	gpu.processes[computeList] = entries
	_, result = clientsOf(h, onlyCount)
	assertFault(t, result, device.ProcessCount, device.Failed)
}

func TestListThatKeepsGrowingIsGivenUp(t *testing.T) {
	var buffer []int
	calls := 0
	_, ret := readList(&buffer, 1, func(into []int) (int, nvml.Return) {
		calls++
		return len(into) + 1, nvml.ERROR_INSUFFICIENT_SIZE
	})
	assert.Equal(t, nvml.ERROR_INSUFFICIENT_SIZE, ret)
	assert.Equal(t, mostListCalls, calls)
}

func TestEachProcessGetsTheMeanOfItsSamples(t *testing.T) {
	const busy, idle, impossible, mpsClient, unlisted = 10, 11, 12, 13, 14
	gpu := newFakeGPU("GPU-a", 1)
	gpu.processes = map[string][]nvml.ProcessInfo{computeList: {{Pid: busy}, {Pid: idle}, {Pid: impossible}}, mpsList: {{Pid: mpsClient}}}
	gpu.utilization = []nvml.ProcessUtilizationSample{
		{Pid: busy, TimeStamp: 1, SmUtil: 20, EncUtil: 10},
		{Pid: busy, TimeStamp: 2, SmUtil: 60},
		{Pid: impossible, TimeStamp: 2, SmUtil: 101},
		{Pid: unlisted, TimeStamp: 2, SmUtil: 5},
	}
	h := openOne(t, gpu)
	clients, result := clientsOf(h, processReadings)
	got := map[int]device.Opt[device.Tasks]{}
	for _, usage := range clients.List {
		got[usage.PID] = usage.Utilization
	}
	assert.Equal(t, map[int]device.Opt[device.Tasks]{
		busy: device.Some(device.Tasks{General: 0.4, Encoder: 0.05}), idle: device.Some(device.Tasks{}), impossible: {}, mpsClient: {},
	}, got)
	assertValue(t, result, device.ProcessUtilization, 0.4)
	assert.True(t, clients.Strays)

	_, result = clientsOf(h, processReadings)
	assertValue(t, result, device.ProcessUtilization, 0) // samples are counted once
}

func TestProcessThatEndsBetweenCollectionsIsReportedAsDeparted(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.utilization = []nvml.ProcessUtilizationSample{{Pid: 10, TimeStamp: 1, SmUtil: 50}}
	h := openOne(t, gpu)
	h.DrainActivity()
	gpu.utilization = nil
	clients, _ := clientsOf(h, processReadings)
	require.Len(t, clients.Departed, 1)
	assert.Equal(t, 10, clients.Departed[0].PID)
	assert.Positive(t, clients.Departed[0].Utilization)
}

func TestCgroupLimitsAreReadAFewAtATimeAndKept(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetMemoryLimits_v1Func = func(path string) (nvml.MemoryLimits_v1, nvml.Return) {
		if path == "/0" {
			return nvml.MemoryLimits_v1{}, nvml.ERROR_NOT_FOUND
		}
		return nvml.MemoryLimits_v1{HardLimit: 100}, nvml.SUCCESS
	}
	var paths []string
	for i := range mostLimitCalls + 1 {
		paths = append(paths, fmt.Sprint("/", i))
	}
	last := paths[mostLimitCalls]
	h := openOne(t, gpu)
	assert.Zero(t, h.CgroupLimits(paths)[last])
	limits := h.CgroupLimits(paths)
	assert.Zero(t, limits["/0"])
	assert.InDelta(t, 100, limits[last], 0)
	assert.Len(t, gpu.GetMemoryLimits_v1Calls(), len(paths))
}

func TestNoFurtherListIsAskedForOnceTheGPUIsGivenUp(t *testing.T) {
	var out device.ResultWriter
	asked := 0
	openOne(t, newFakeGPU("GPU-a", 1)).Clients(onlyCount, &out, func() bool { asked++; return asked > 1 })
	assert.Equal(t, 2, asked)
	assert.False(t, out.Present().Has(device.ProcessCount))
}
