package monitor

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestVerdictAndCountersAgreeOnWhatIsAReset(t *testing.T) {
	for name, c := range map[string]struct {
		before, after float64 // the driver's energy counter
		state         string
		joules, bytes float64 // the growth that is reported
	}{
		"a reset":                       {before: 1e6, after: 1500, state: "ok", joules: 1500, bytes: 4e9},
		"a reset soon after the last":   {before: 6000, after: 1500, state: "ok", joules: 1500, bytes: 4e9},
		"an answer that is a bit lower": {before: 1e6, after: 0.99e6, state: "failed"},
		"an answer of 0":                {before: 1e6, after: 0, state: "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newFake(1)
				values := d.gpus[0].values
				values[device.PowerLimit], values[device.Energy], values[device.NVLinkReceived] = constant(700), constant(c.before), constant(9e9)
				m := watch(t, NewShared(d))
				m.after(0)
				d.send(0, d.XID(119))
				d.set(func() { values[device.Energy], values[device.NVLinkReceived] = constant(c.after), constant(4e9) })
				snapshot := m.after(interval)
				require.Equal(t, c.state, states(m.after(interval))["GPU-0"])
				require.InDelta(t, c.joules, value(t, snapshot, 0, device.Energy), 1e-6)
				require.InDelta(t, c.bytes, value(t, snapshot, 0, device.NVLinkReceived), 1e-6)
			})
		})
	}
}

func TestResetDuringAReloadIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		shared := NewShared(d)
		m := watch(t, shared)
		m.after(0)
		d.send(0, d.XID(119))
		require.Equal(t, "failed", states(m.after(time.Second))["GPU-0"])
		m.Stop(context.Background())
		d.set(func() { d.gpus[0].values[device.Energy] = constant(100) })
		m = watch(t, shared)
		m.after(time.Second)
		require.Equal(t, "ok", states(m.after(time.Second))["GPU-0"])
	})
}
