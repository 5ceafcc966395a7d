//go:build linux && cgo

package driver

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// eventSet is one NVML event set for all GPUs.
type eventSet struct {
	set nvml.EventSet

	mu      sync.Mutex
	watched map[uintptr]gpu.Identity
}

// Events implements gpu.Driver.
func (l *Library) Events() (gpu.Events, error) {
	for _, symbol := range []string{"nvmlEventSetCreate", "nvmlEventSetWait_v2", "nvmlEventSetFree"} {
		if !l.has(symbol) {
			return nil, errors.ErrUnsupported
		}
	}
	set, ret := l.nvml.EventSetCreate()
	if faultOf(ret) == gpu.Unsupported {
		return nil, errors.ErrUnsupported
	}
	if ret != nvml.SUCCESS {
		return nil, errors.New(describe("nvmlEventSetCreate", ret))
	}
	return &eventSet{set: set, watched: map[uintptr]gpu.Identity{}}, nil
}

func (e *eventSet) identity(device uintptr) (gpu.Identity, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	id, ok := e.watched[device]
	return id, ok
}

// Watch implements gpu.Events.
func (e *eventSet) Watch(h gpu.Handle) bool {
	d, ok := h.(*device)
	if !ok {
		return false
	}
	if id, watched := e.identity(uintptr(handle(d.nv))); watched && id.UUID == d.id.UUID {
		return true
	}
	if d.call("nvmlDeviceRegisterEvents", 0, func() nvml.Return { return d.nv.RegisterEvents(nvml.EventTypeXidCriticalError, e.set) }) != gpu.NoFault {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.watched[uintptr(handle(d.nv))] = d.id
	return true
}

// Wait implements gpu.Events.
func (e *eventSet) Wait(ctx context.Context, timeout time.Duration) (xid gpu.Opt[gpu.XID], err error) {
	e.mu.Lock()
	empty := len(e.watched) == 0
	e.mu.Unlock()
	if empty {
		return xid, nil
	}
	data, ret := awaitEvent(ctx, e.set, timeout)
	if ret == nvml.ERROR_TIMEOUT {
		return xid, nil
	}
	if ret != nvml.SUCCESS {
		return xid, errors.New(describe("nvmlEventSetWait", ret))
	}
	id, known := e.identity(data.Device)
	instance := gpu.Opt[int]{}
	if data.GPUInstance != math.MaxUint32 {
		instance = gpu.Some(int(data.GPUInstance))
	}
	xid.Value = gpu.XID{Device: id, Code: int(min(data.EventData, math.MaxInt32)), GPUInstance: instance}
	xid.OK = known && data.EventType == nvml.EventTypeXidCriticalError
	return xid, nil
}

// Close implements gpu.Events.
func (e *eventSet) Close() {
	_ = e.set.Free() // a set that will not be freed goes with the connection
}
