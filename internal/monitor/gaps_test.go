//go:build linux

package monitor

import (
	"os"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// vouchesForAll reports whether the stored verdicts would let a scheduler lift a drain.
func vouchesForAll(m *machine) bool {
	synctest.Wait()
	verdicts, err := m.receiver().Verdicts()
	require.NoError(m.t, err)
	for _, gpu := range verdicts.GPUs {
		if gpu.State != device.HealthOK {
			return false
		}
	}
	return *verdicts.Gaps == state.Gaps{}
}

func TestClearingAGPUThatIsStillDeadNeverMakesTheNodeLookFit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 2).run()
		m.after(0)
		m.driver.set(func() { m.driver.gpus[0].err = os.ErrInvalid })
		for range 3 {
			m.after(interval)
		}
		m.clear("GPU-0")
		for range 6 {
			m.after(interval)
			require.False(t, vouchesForAll(m))
		}
		m.driver.set(func() { m.driver.gpus[0].err = nil })
		m.after(interval)
		require.True(t, vouchesForAll(m))
	})
}

func TestGPUThatIsStillJoiningItsFabricIsNotVouchedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 2)
		fabric := func(f device.Fabric) {
			m.driver.set(func() { m.driver.gpus[0].values[device.FabricHealth] = constant(float64(f)) })
		}
		fabric(device.FabricJoining)
		require.Empty(t, faults(m.run().after(0)))
		require.False(t, vouchesForAll(m))
		fabric(device.FabricHealthy)
		m.after(interval)
		require.True(t, vouchesForAll(m))
	})
}
