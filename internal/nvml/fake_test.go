//go:build linux && cgo

package nvml

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// fakeBinding is a driver with no library behind it. Tests set its fields.
type fakeBinding struct {
	loadErr  error
	loaded   bool
	replaced bool
	missing  []string // symbols

	initRet, countRet, versionRet, handleRet, createRet, waitRet nvml.Return

	initFlags uint32
	version   string
	gpus      []*fakeDevice

	// gpmSamples counts those that are allocated and not freed, and eventSets likewise.
	gpmSamples, eventSets int
	// gpmValues has the metrics that are supported.
	gpmValues map[nvml.GpmMetricId]float64
	events    []nvml.EventData
}

// fakeDevice is a GPU or a MIG device. A getter of the mock that a test has not set answers NOT_SUPPORTED.
type fakeDevice struct {
	mock.Device
	slots []*fakeDevice // of MIG devices; nil is an empty slot

	// fields has the entries that are supported, by id and scope.
	fields      map[[2]uint32]nvml.FieldValue
	temperature device.Opt[int32]
	fabric      device.Opt[nvml.GpuFabricInfo_v3]

	// processes has the lists by symbol. listRet fails the lists that it names.
	processes   map[string][]nvml.ProcessInfo
	listRet     map[string]nvml.Return
	utilization []nvml.ProcessUtilizationSample
	samples     []nvml.Sample

	registered  []uint64 // the types of each call that succeeded
	registerRet nvml.Return
}

// answer returns a getter that succeeds with v, and refuse one that fails.
func answer[T any](v T) func() (T, nvml.Return) {
	return func() (T, nvml.Return) { return v, nvml.SUCCESS }
}

func refuse[T any](ret nvml.Return) func() (T, nvml.Return) {
	return func() (zero T, _ nvml.Return) { return zero, ret }
}

// setEveryGetter makes each function of the mock return ret, with the other results as fill leaves them.
func (f *fakeDevice) setEveryGetter(ret nvml.Return, fill func(result reflect.Value)) {
	for field, getter := range reflect.ValueOf(&f.Device).Elem().Fields() {
		if field.Type.Kind() != reflect.Func {
			continue
		}
		getter.Set(reflect.MakeFunc(field.Type, func([]reflect.Value) (results []reflect.Value) {
			for out := range field.Type.Outs() {
				result := reflect.New(out).Elem()
				if out == reflect.TypeFor[nvml.Return]() {
					result.SetInt(int64(ret))
				} else {
					fill(result)
				}
				results = append(results, result)
			}
			return results
		}))
	}
}

func newFakeDevice(uuid string) *fakeDevice {
	f := &fakeDevice{fields: map[[2]uint32]nvml.FieldValue{}}
	f.setEveryGetter(nvml.ERROR_NOT_SUPPORTED, func(reflect.Value) {})
	f.GetUUIDFunc = answer(uuid)
	f.GetFieldValuesFunc = func(entries []nvml.FieldValue) nvml.Return {
		for i, asked := range entries {
			entry, ok := f.fields[[2]uint32{asked.FieldId, asked.ScopeId}]
			if !ok {
				entry.NvmlReturn = uint32(nvml.ERROR_NOT_SUPPORTED)
			}
			entries[i] = entry
		}
		return nvml.SUCCESS
	}
	return f
}

func newFakeGPU(uuid string, bus uint32) *fakeDevice {
	f := newFakeDevice(uuid)
	f.GetPciInfoFunc = answer(nvml.PciInfo{Bus: bus})
	return f
}

func (f *fakeDevice) setField(id, scope uint32, value uint64) {
	entry := nvml.FieldValue{Timestamp: 1, ValueType: uint32(nvml.VALUE_TYPE_UNSIGNED_LONG_LONG)}
	binary.NativeEndian.PutUint64(entry.Value[:], value)
	f.fields[[2]uint32{id, scope}] = entry
}

// setLinks gives the GPU one NVLink for each state.
func (f *fakeDevice) setLinks(states ...uint64) {
	f.setField(nvml.FI_DEV_NVLINK_LINK_COUNT, 0, uint64(len(states)))
	for link, state := range states {
		f.setField(nvml.FI_DEV_NVLINK_GET_STATE, uint32(link), state)
	}
}

// partition puts the GPU in MIG mode, with seven slices.
func (f *fakeDevice) partition(slots ...*fakeDevice) {
	f.GetMigModeFunc = func() (int, int, nvml.Return) { return nvml.DEVICE_MIG_ENABLE, nvml.DEVICE_MIG_ENABLE, nvml.SUCCESS }
	f.GetMaxMigDeviceCountFunc = answer(7)
	f.slots = slots
}

func newFakeMIG(uuid string, gpuInstance, computeInstance int, gpuSlices, computeSlices uint32) *fakeDevice {
	f := newFakeDevice(uuid)
	f.GetNameFunc = answer(fmt.Sprintf("H100 MIG %dg.20gb", gpuSlices))
	f.GetGpuInstanceIdFunc, f.GetComputeInstanceIdFunc = answer(gpuInstance), answer(computeInstance)
	f.GetAttributesFunc = answer(nvml.DeviceAttributes{GpuInstanceSliceCount: gpuSlices, ComputeInstanceSliceCount: computeSlices})
	return f
}

func fake(nv nvml.Device) *fakeDevice { return nv.(*fakeDevice) }

func (b *fakeBinding) Load() error {
	b.loaded = b.loadErr == nil
	return b.loadErr
}

func (b *fakeBinding) Loaded() bool               { return b.loaded }
func (b *fakeBinding) Path() string               { return "" }
func (b *fakeBinding) Replaced() bool             { return b.replaced }
func (b *fakeBinding) Exports(symbol string) bool { return !slices.Contains(b.missing, symbol) }
func (b *fakeBinding) Shutdown() nvml.Return      { return nvml.SUCCESS }

func (b *fakeBinding) InitWithFlags(flags uint32) nvml.Return {
	b.initFlags = flags
	return b.initRet
}

func (b *fakeBinding) SystemGetDriverVersion() (string, nvml.Return) { return b.version, b.versionRet }

func (b *fakeBinding) DeviceGetCount() (int, nvml.Return) { return len(b.gpus), b.countRet }

func (b *fakeBinding) DeviceGetHandleByIndex(index int) (nvml.Device, nvml.Return) {
	return b.gpus[index], b.handleRet
}

func (*fakeBinding) DeviceGetMigDeviceHandleByIndex(gpu nvml.Device, slot int) (nvml.Device, nvml.Return) {
	if slots := fake(gpu).slots; slot < len(slots) && slots[slot] != nil {
		return slots[slot], nvml.SUCCESS
	}
	return nil, nvml.ERROR_NOT_FOUND
}

func ifPresent[T any](v device.Opt[T]) (T, nvml.Return) {
	if !v.OK {
		return v.Value, nvml.ERROR_NOT_SUPPORTED
	}
	return v.Value, nvml.SUCCESS
}

func (*fakeBinding) Temperature(nv nvml.Device) (int32, nvml.Return) {
	return ifPresent(fake(nv).temperature)
}

func (*fakeBinding) FabricInfoV3(nv nvml.Device) (nvml.GpuFabricInfo_v3, nvml.Return) {
	return ifPresent(fake(nv).fabric)
}

func (*fakeBinding) FabricInfoV2(nv nvml.Device) (nvml.GpuFabricInfo_v2, nvml.Return) {
	info, ret := ifPresent(fake(nv).fabric)
	return nvml.GpuFabricInfo_v2{State: info.State, Status: info.Status, HealthMask: info.HealthMask}, ret
}

func copyList[T any](into, entries []T) (int, nvml.Return) {
	if len(entries) > len(into) {
		return len(entries), nvml.ERROR_INSUFFICIENT_SIZE
	}
	return copy(into, entries), nvml.SUCCESS
}

func (*fakeBinding) ListProcesses(nv nvml.Device, symbol string, into []nvml.ProcessInfo) (int, nvml.Return) {
	if ret, fails := fake(nv).listRet[symbol]; fails {
		return 0, ret
	}
	return copyList(into, fake(nv).processes[symbol])
}

func (*fakeBinding) ListProcessUtilization(nv nvml.Device, _ uint64, into []nvml.ProcessUtilizationSample) (int, nvml.Return) {
	return copyList(into, fake(nv).utilization)
}

func (*fakeBinding) ListSamples(nv nvml.Device, _ nvml.SamplingType, _ uint64, into []nvml.Sample) (int, nvml.ValueType, nvml.Return) {
	count, ret := copyList(into, fake(nv).samples)
	return count, nvml.VALUE_TYPE_UNSIGNED_INT, ret
}

func (b *fakeBinding) AllocGPMSample() (gpmSample, nvml.Return) {
	b.gpmSamples++
	return gpmSample(b.gpmSamples), nvml.SUCCESS
}

func (b *fakeBinding) FreeGPMSample(gpmSample) nvml.Return {
	b.gpmSamples--
	return nvml.SUCCESS
}

func (*fakeBinding) TakeGPMSample(nvml.Device, gpmSample) nvml.Return { return nvml.SUCCESS }

func (*fakeBinding) TakeMIGGPMSample(nvml.Device, int, gpmSample) nvml.Return { return nvml.SUCCESS }

func (b *fakeBinding) GPMMetrics(request *gpmRequest) nvml.Return {
	for i := range request.count {
		m := &request.metrics[i]
		if value, ok := b.gpmValues[nvml.GpmMetricId(m.id)]; ok {
			m.value, m.ret = value, nvml.SUCCESS
		}
	}
	return nvml.SUCCESS
}

func (b *fakeBinding) CreateEventSet() (eventSetHandle, nvml.Return) {
	b.eventSets++
	return 1, b.createRet
}

func (b *fakeBinding) FreeEventSet(eventSetHandle) nvml.Return {
	b.eventSets--
	return nvml.SUCCESS
}

func (*fakeBinding) RegisterEvents(gpu nvml.Device, types uint64, _ eventSetHandle) nvml.Return {
	f := fake(gpu)
	if f.registerRet == nvml.SUCCESS {
		f.registered = append(f.registered, types)
	}
	return f.registerRet
}

func (b *fakeBinding) WaitForEvent(context.Context, eventSetHandle, time.Duration) (nvml.EventData, nvml.Return) {
	if len(b.events) == 0 {
		return nvml.EventData{}, cmp.Or(b.waitRet, nvml.ERROR_TIMEOUT)
	}
	event := b.events[0]
	b.events = b.events[1:]
	return event, nvml.SUCCESS
}

// node is a connected Library with its fake driver.
type node struct {
	*fakeBinding
	t   *testing.T
	lib *Library
}

func connect(t *testing.T, gpus ...*fakeDevice) node {
	t.Helper()
	b := &fakeBinding{version: "590.48.01", gpus: gpus}
	n := node{b, t, newLibrary(b)}
	require.NoError(t, n.lib.Init())
	return n
}

// open does what a collection does to get the GPU at an index.
func (n node) open(index int, known device.Handle) device.Handle {
	n.t.Helper()
	_, err := n.lib.Count()
	require.NoError(n.t, err)
	h, err := n.lib.GPU(index, known)
	require.NoError(n.t, err)
	return h
}

// openOne returns the only GPU of a new node.
func openOne(t *testing.T, gpu *fakeDevice) device.Handle {
	t.Helper()
	return connect(t, gpu).open(0, nil)
}

func read(t *testing.T, h device.Handle, want ...device.Reading) *device.Result {
	t.Helper()
	return readSet(t, h, device.SetOf(want...))
}

func readSet(t *testing.T, h device.Handle, want device.Set) *device.Result {
	t.Helper()
	var out device.ResultWriter
	require.NoError(t, h.Read(want, &out))
	return new(out.Result())
}

// ageGPMSample makes the last GPM sample a second older, so that a test need not wait for the next.
func ageGPMSample(h device.Handle) {
	taken := &h.(*handle).gpm.taken
	taken.Value = taken.Value.Add(-time.Second)
}

func assertValue(t *testing.T, result *device.Result, r device.Reading, want float64) {
	t.Helper()
	got, ok := result.Get(r)
	if assert.True(t, ok, "%s is absent: %s", r, result.Faults[r]) {
		assert.InDelta(t, want, got, 1e-9, "%s", r)
	}
}

func assertFault(t *testing.T, result *device.Result, r device.Reading, want device.Fault) {
	t.Helper()
	assert.False(t, result.Present().Has(r), "%s is present", r)
	assert.Equal(t, want, result.Faults[r], "%s", r)
}
