//go:build linux && cgo

package nvml

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// eventSet implements device.Events with one NVML event set for all GPUs.
type eventSet struct {
	binding binding
	set     eventSetHandle

	mu      sync.Mutex // guards watched
	watched map[nvml.Device]watch
}

// watch is a GPU in the set.
type watch struct {
	// gpu shows when the driver has given the nvml.Device to another GPU, which must be registered anew.
	gpu fingerprint
	key device.Key
	// types are those that the GPU has been registered for.
	types uint64
}

// Events implements device.Driver.
func (l *Library) Events() (device.Events, error) {
	for _, symbol := range []string{"nvmlEventSetCreate", "nvmlEventSetWait_v2", "nvmlEventSetFree"} {
		if !l.binding.Exports(symbol) {
			return nil, errors.ErrUnsupported
		}
	}
	set, ret := l.binding.CreateEventSet()
	if faultOf(ret) == device.Unsupported {
		return nil, errors.ErrUnsupported
	}
	if ret != nvml.SUCCESS {
		return nil, errors.New(describeReturn("nvmlEventSetCreate", ret))
	}
	return &eventSet{binding: l.binding, set: set, watched: map[nvml.Device]watch{}}, nil
}

func (e *eventSet) lookup(nv nvml.Device) watch {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.watched[nv]
}

// store records a watch. One with no types takes the GPU out.
func (e *eventSet) store(nv nvml.Device, w watch) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if w.types == 0 {
		delete(e.watched, nv)
	} else {
		e.watched[nv] = w
	}
}

// Watch implements device.Events. GPUs are told apart by the driver's handle, since two can give the same UUID.
func (e *eventSet) Watch(gpu device.Handle, key device.Key) bool {
	d, ok := gpu.(*handle)
	if !ok {
		return false
	}
	var registered uint64
	if before := e.lookup(d.nv); before.gpu.mayBe(d.fingerprint()) {
		registered = before.types
	}
	// The watch is stored first, since an event can come before the call that registers for it returns.
	w := watch{d.fingerprint(), key, registered | nvml.EventTypeXidCriticalError | d.supportedEvents()&announcementEvents}
	e.store(d.nv, w)
	if w.types == registered {
		return true
	}
	fault := d.call("nvmlDeviceRegisterEvents", 0, func() nvml.Return { return e.binding.RegisterEvents(d.nv, w.types, e.set) })
	if fault != device.NoFault {
		w.types = registered
		e.store(d.nv, w)
	}
	return w.types != 0
}

// announcementEvents are the types by which drivers from 570 on report XIDs 79, 119 and 154. They carry no code. The XID
// event itself is sent only for an open channel, so on an idle GPU these are the only events that come.
const announcementEvents = nvml.EventTypeGpuUnavailableError | nvml.EventTypeGpuRecoveryAction

// supportedEvents returns the types of event that the GPU has. The driver is asked until it has answered once.
func (d *handle) supportedEvents() uint64 {
	if !d.eventTypes.OK {
		d.eventTypes.Value, d.eventTypes.OK = query(d, "nvmlDeviceGetSupportedEventTypes", d.nv.GetSupportedEventTypes)
	}
	return d.eventTypes.Value
}

// Wait implements device.Events.
func (e *eventSet) Wait(ctx context.Context, timeout time.Duration) (xid device.Opt[device.GPUXID], err error) {
	e.mu.Lock()
	empty := len(e.watched) == 0
	e.mu.Unlock()
	if empty {
		return xid, nil
	}
	data, ret := e.binding.WaitForEvent(ctx, e.set, timeout)
	if ret == nvml.ERROR_TIMEOUT {
		return xid, nil
	}
	if ret != nvml.SUCCESS {
		return xid, errors.New(describeReturn("nvmlEventSetWait", ret))
	}
	watched := e.lookup(data.Device)
	xid.Value.GPU, xid.OK = watched.key, watched.types&data.EventType != 0
	switch data.EventType {
	case nvml.EventTypeGpuUnavailableError:
		xid.Value.XID = Announcement()
	case nvml.EventTypeGpuRecoveryAction:
		xid.Value.XID = Vendor{}.XID(xidRecovery)
	default:
		xid.Value.XID = Vendor{}.XID(int(min(data.EventData, math.MaxInt32)))
		if data.GpuInstanceId != math.MaxUint32 {
			xid.Value.GPUInstance = device.Some(int(data.GpuInstanceId))
		}
	}
	return xid, nil
}

// Close implements device.Events.
func (e *eventSet) Close() {
	_ = e.binding.FreeEventSet(e.set) // if this fails, the set is freed when the driver is shut down
}
