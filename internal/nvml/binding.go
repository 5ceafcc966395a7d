//go:build linux && cgo

package nvml

import (
	"context"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// binding is the way into NVML. It passes the driver's answers on as they are, and all that interprets them is written
// against this interface, so that tests can do without a library.
//
// A plain getter is called on the nvml.Device that the binding returns. The methods here that take a device are those
// for which go-nvml has no call that can be faked, or none that is cheap and safe enough.
type binding interface {
	libraryFile

	InitWithFlags(flags uint32) nvml.Return
	Shutdown() nvml.Return
	SystemGetDriverVersion() (string, nvml.Return)
	DeviceGetCount() (int, nvml.Return)
	DeviceGetHandleByIndex(index int) (nvml.Device, nvml.Return)
	DeviceGetMigDeviceHandleByIndex(gpu nvml.Device, slot int) (nvml.Device, nvml.Return)

	Temperature(nv nvml.Device) (int32, nvml.Return)
	FabricInfoV2(nv nvml.Device) (nvml.GpuFabricInfo_v2, nvml.Return)
	FabricInfoV3(nv nvml.Device) (nvml.GpuFabricInfo_v3, nvml.Return)

	// The list calls make one driver call each, into a slice that is not empty. They return the number of entries, which
	// with ERROR_INSUFFICIENT_SIZE is the number that there must be room for.
	ListProcesses(nv nvml.Device, symbol string, into []nvml.ProcessInfo) (int, nvml.Return)
	ListProcessUtilization(nv nvml.Device, after uint64, into []nvml.ProcessUtilizationSample) (int, nvml.Return)
	ListSamples(nv nvml.Device, kind nvml.SamplingType, after uint64, into []nvml.Sample) (int, nvml.ValueType, nvml.Return)

	AllocGPMSample() (gpmSample, nvml.Return)
	FreeGPMSample(sample gpmSample) nvml.Return
	TakeGPMSample(gpu nvml.Device, sample gpmSample) nvml.Return
	TakeMIGGPMSample(gpu nvml.Device, gpuInstance int, sample gpmSample) nvml.Return
	GPMMetrics(request *gpmRequest) nvml.Return

	CreateEventSet() (eventSetHandle, nvml.Return)
	FreeEventSet(set eventSetHandle) nvml.Return
	RegisterEvents(gpu nvml.Device, types uint64, set eventSetHandle) nvml.Return
	// WaitForEvent returns ERROR_TIMEOUT after timeout, or within device.LongestWait of ctx ending.
	WaitForEvent(ctx context.Context, set eventSetHandle, timeout time.Duration) (nvml.EventData, nvml.Return)
}

// libraryFile is the shared library behind a binding.
type libraryFile interface {
	// Load makes the library part of the process, unless it already is. It must succeed before any driver call.
	Load() error
	// Loaded reports whether Load has succeeded.
	Loaded() bool
	// Path returns the file that was loaded, or "".
	Path() string
	// Replaced reports whether another file has taken the place of the one that was loaded.
	Replaced() bool
	// Exports reports whether the library has a function. It must guard every call that is not among essentialSymbols:
	// functions are bound at their first call, and the dynamic loader ends the process if one is missing.
	Exports(symbol string) bool
}

// The driver's own handles of a GPM sample and an event set.
type (
	gpmSample      uintptr
	eventSetHandle uintptr
)

// nativeBinding calls the real library: through go-nvml, but for the calls in the files shim_*.go.
type nativeBinding struct {
	sharedLibrary
	// goNVML is set by Load.
	goNVML   nvml.Interface
	cHandles cHandles
}

func newNativeBinding(path string) *nativeBinding {
	return &nativeBinding{sharedLibrary: sharedLibrary{name: path}}
}

func (b *nativeBinding) Load() error {
	if err := b.sharedLibrary.Load(); err != nil {
		return err
	}
	if b.goNVML == nil {
		b.goNVML = nvml.New(nvml.WithLibraryPath(b.openedAs()))
	}
	return nil
}

func (b *nativeBinding) InitWithFlags(flags uint32) nvml.Return { return b.goNVML.InitWithFlags(flags) }

func (b *nativeBinding) Shutdown() nvml.Return { return b.goNVML.Shutdown() }

func (b *nativeBinding) SystemGetDriverVersion() (string, nvml.Return) {
	return b.goNVML.SystemGetDriverVersion()
}

func (b *nativeBinding) DeviceGetCount() (int, nvml.Return) { return b.goNVML.DeviceGetCount() }

func (*nativeBinding) Temperature(nv nvml.Device) (int32, nvml.Return) {
	t, ret := nv.GetTemperatureV().V1()
	return t.Temperature, ret
}

func (*nativeBinding) FabricInfoV2(nv nvml.Device) (nvml.GpuFabricInfo_v2, nvml.Return) {
	return nv.GetGpuFabricInfoV().V2()
}

func (*nativeBinding) FabricInfoV3(nv nvml.Device) (nvml.GpuFabricInfo_v3, nvml.Return) {
	return nv.GetGpuFabricInfoV().V3()
}
