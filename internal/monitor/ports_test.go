//go:build linux

package monitor

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
)

// machineWithPorts has an adapter beside each of two GPUs.
func machineWithPorts(t *testing.T) (*machine, []*networktest.Adapter) {
	t.Helper()
	m := newMachine(t, 2)
	node := pcietest.H100Node(t, m.cfg.RootPath)
	for i, g := range m.driver.gpus {
		g.id.BusID = device.BusID(node.GPUs[i])
	}
	return m, networktest.AddAll(t, m.cfg.RootPath, node.Adapters[:2])
}

func portStates(snapshot *device.Snapshot) (states []string) {
	for _, p := range snapshot.Ports {
		states = append(states, map[bool]string{true: p.Health.Value.State.String(), false: "none"}[p.Health.OK])
	}
	return states
}

func TestPortsEventNamesItsGPUAndWorkloadAndItsFaultLastsUntilCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, adapters := machineWithPorts(t)
		m.startJob(100, 0, 1)
		m.startJob(101, 1, 1)
		require.Equal(t, []string{"ok", "ok"}, portStates(m.run().after(0)))
		adapters[1].Down()
		snapshot := m.after(interval)
		require.Equal(t, []string{"ok", "degraded"}, portStates(snapshot))
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok"}, states(snapshot))
		change := sent[device.HealthChange](m)[0]
		require.Equal(t, device.Key("mlx5_1:1"), change.Device.Key)
		require.Len(t, change.NearestGPUs, 1)
		require.Equal(t, device.Key("GPU-1"), change.NearestGPUs[0].Key)
		require.Equal(t, []string{"101"}, change.Workloads)

		m.kill()
		require.Equal(t, []string{"ok", "degraded"}, portStates(m.run().after(0)))
		require.Len(t, sent[device.HealthChange](m), 1)
		m.stop()

		m.boot()
		m.write("proc/uptime", "60.00 1.00\n")
		require.Equal(t, []string{"ok", "none"}, portStates(m.run().after(0)))
		require.Equal(t, []string{"ok", "degraded"}, portStates(m.after(9*time.Minute)))
		verdicts, err := m.receiver().Verdicts()
		require.NoError(t, err)
		require.Equal(t, device.ConditionPortDown, verdicts.Ports[1].Conditions[0].Name)

		m.clear("mlx5_1:1")
		m.after(interval)
		require.Equal(t, []string{"ok", "none"}, portStates(m.after(interval)))
		require.Len(t, sent[device.Clearance](m), 1)
	})
}

func TestReloadWithNoStateCuresNoPort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, adapters := machineWithPorts(t)
		m.cfg.StateDirectory = ""
		m.run().after(0)
		m.log("mlx5_core 0000:19:00.0: poll_health:971:(pid 0): device's health compromised - reached miss count")
		require.Equal(t, []string{"failed", "ok"}, portStates(m.after(interval)))
		adapters[1].Remove()
		m.reload()
		require.Equal(t, []string{"failed", "failed"}, portStates(m.after(interval)))
	})
}

func TestPortsAreJudgedWhileTheGPUsDriverIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, adapters := machineWithPorts(t)
		adapters[1].Write("ports/1/link_layer", "Ethernet")
		m.run().after(0)
		m.stop()
		m.driver.set(func() { m.driver.initErr = errors.New("no driver") })
		adapters[1].Down()
		snapshot := m.run().after(interval)
		require.NotEqual(t, device.DriverOK, snapshot.Driver.State)
		require.Equal(t, []string{"ok", "degraded"}, portStates(snapshot))
	})
}
