//go:build linux && cgo

package nvml

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func (n node) eventSet() device.Events {
	n.t.Helper()
	events, err := n.lib.Events()
	require.NoError(n.t, err)
	return events
}

// deliver sends an event, and returns what the set makes of it.
func (n node) deliver(events device.Events, event nvml.EventData) device.Opt[device.GPUXID] {
	n.t.Helper()
	n.events = append(n.events, event)
	xid, err := events.Wait(n.t.Context(), time.Second)
	require.NoError(n.t, err)
	return xid
}

func xidEvent(gpu *fakeDevice, code uint64) nvml.EventData {
	return nvml.EventData{Device: gpu, EventType: nvml.EventTypeXidCriticalError, EventData: code, GpuInstanceId: math.MaxUint32}
}

func TestEventsBecomeXIDsOfTheWatchedGPU(t *testing.T) {
	gpu, other := newFakeGPU("GPU-a", 1), newFakeGPU("GPU-b", 2)
	gpu.GetSupportedEventTypesFunc = answer[uint64](math.MaxUint64)
	n := connect(t, gpu, other)
	events := n.eventSet()
	require.True(t, events.Watch(n.open(0, nil), "a"))
	assert.Equal(t, []uint64{nvml.EventTypeXidCriticalError | announcementEvents}, gpu.registered)

	of := func(xid device.XID) device.Opt[device.GPUXID] { return device.Some(device.GPUXID{GPU: "a", XID: xid}) }
	assert.Equal(t, of(Vendor{}.XID(79)), n.deliver(events, xidEvent(gpu, 79)))
	assert.Equal(t, of(Announcement()), n.deliver(events, nvml.EventData{Device: gpu, EventType: nvml.EventTypeGpuUnavailableError}))
	assert.Equal(t, of(Vendor{}.XID(154)), n.deliver(events, nvml.EventData{Device: gpu, EventType: nvml.EventTypeGpuRecoveryAction}))

	inInstance := xidEvent(gpu, 31)
	inInstance.GpuInstanceId = 3
	assert.Equal(t, device.Some(3), n.deliver(events, inInstance).Value.GPUInstance)
	assert.False(t, n.deliver(events, xidEvent(other, 79)).OK, "the GPU is not watched")
	assert.False(t, n.deliver(events, nvml.EventData{Device: gpu, EventType: nvml.EventTypeClock}).OK)

	events.Close()
	assert.Zero(t, n.eventSets)
}

func TestEventSetIsUnsupportedOrFails(t *testing.T) {
	n := connect(t)
	n.createRet = nvml.ERROR_NOT_SUPPORTED
	_, err := n.lib.Events()
	require.ErrorIs(t, err, errors.ErrUnsupported)

	n.createRet = nvml.ERROR_UNKNOWN
	_, err = n.lib.Events()
	require.EqualError(t, err, "nvmlEventSetCreate returned 999 (unknown error)")

	n.createRet, n.missing = nvml.SUCCESS, []string{"nvmlEventSetWait_v2"}
	_, err = n.lib.Events()
	require.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestWaitFailsOnlyForAnErrorOfASetWithGPUs(t *testing.T) {
	n := connect(t, newFakeGPU("GPU-a", 1))
	events := n.eventSet()
	n.waitRet = nvml.ERROR_GPU_IS_LOST
	_, err := events.Wait(t.Context(), time.Second)
	require.NoError(t, err, "an empty set is not waited on")

	events.Watch(n.open(0, nil), "a")
	_, err = events.Wait(t.Context(), time.Second)
	require.ErrorContains(t, err, "GPU is lost")

	n.waitRet = nvml.ERROR_TIMEOUT
	xid, err := events.Wait(t.Context(), time.Second)
	require.NoError(t, err)
	assert.False(t, xid.OK)
}

func TestGPUIsRegisteredUntilItSucceedsAndThenNoMore(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.registerRet = nvml.ERROR_UNKNOWN
	n := connect(t, gpu)
	events, h := n.eventSet(), n.open(0, nil)
	assert.False(t, events.Watch(h, "a"))
	gpu.registerRet = nvml.SUCCESS
	assert.True(t, events.Watch(h, "a"))
	assert.True(t, events.Watch(h, "a"))
	assert.True(t, events.Watch(n.open(0, nil), "a"), "another handle of the same GPU")
	assert.Len(t, gpu.registered, 1)
}

func TestGPUsWithOneUUIDGetTheirOwnEvents(t *testing.T) {
	first, second := newFakeGPU("GPU-same", 1), newFakeGPU("GPU-same", 2)
	n := connect(t, first, second)
	events := n.eventSet()
	events.Watch(n.open(0, nil), "first")
	events.Watch(n.open(1, nil), "second")
	assert.Equal(t, device.Key("first"), n.deliver(events, xidEvent(first, 79)).Value.GPU)
	assert.Equal(t, device.Key("second"), n.deliver(events, xidEvent(second, 79)).Value.GPU)
}

func TestEventsCarryTheNewestKey(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetSupportedEventTypesFunc = refuse[uint64](nvml.ERROR_TIMEOUT)
	n := connect(t, gpu)
	events, h := n.eventSet(), n.open(0, nil)
	events.Watch(h, "first")
	assert.True(t, events.Watch(h, "second"))
	assert.Equal(t, device.Key("second"), n.deliver(events, xidEvent(gpu, 79)).Value.GPU)

	gpu.GetSupportedEventTypesFunc, gpu.registerRet = answer[uint64](announcementEvents), nvml.ERROR_UNKNOWN
	assert.True(t, events.Watch(h, "third"), "the first registration still holds")
	assert.Equal(t, device.Key("third"), n.deliver(events, xidEvent(gpu, 79)).Value.GPU)
}

func TestGPUThatTakesOverADriverHandleIsRegisteredAnew(t *testing.T) {
	for _, uuid := range []string{"GPU-b", "GPU-a"} {
		gpu := newFakeGPU("GPU-a", 1)
		n := connect(t, gpu)
		events := n.eventSet()
		events.Watch(n.open(0, nil), "old")
		gpu.GetUUIDFunc, gpu.GetPciInfoFunc = answer(uuid), answer(nvml.PciInfo{Bus: 2})
		events.Watch(n.open(0, nil), "new")
		assert.Len(t, gpu.registered, 2, uuid)
	}
}
