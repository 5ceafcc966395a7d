//go:build linux && cgo

package sim_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	patience = 10 * time.Second
	poll     = 2 * time.Millisecond
)

func power(d nvml.Device)       { _, _ = d.GetPowerUsage() }
func computeList(d nvml.Device) { _, _ = d.GetComputeRunningProcesses() }

func samples(kind nvml.SamplingType) func(nvml.Device) {
	return func(d nvml.Device) { _, _, _ = d.GetSamples(kind, 0) }
}

func TestHungCallStallsAnotherGPUOnlyThroughTheLock(t *testing.T) {
	for name, c := range map[string]struct {
		lock        string
		hung, other func(nvml.Device)
		stalls      bool
	}{
		"no lock":             {"none", computeList, computeList, false},
		"compute list":        {"lists", computeList, power, true},
		"graphics list":       {"lists", func(d nvml.Device) { _, _ = d.GetGraphicsRunningProcesses() }, power, true},
		"MPS list":            {"lists", func(d nvml.Device) { _, _ = d.GetMPSComputeRunningProcesses() }, power, true},
		"process utilization": {"lists", func(d nvml.Device) { _, _ = d.GetProcessUtilization(0) }, power, true},
		"utilization samples": {"lists", samples(nvml.GPU_UTILIZATION_SAMPLES), power, true},
		"power samples":       {"lists", samples(nvml.TOTAL_POWER_SAMPLES), power, false},
		"two readers":         {"lists", power, power, false},
		"writer after reader": {"lists", power, computeList, true},
		"one lock for all":    {"all", power, power, true},
	} {
		t.Run(name, func(t *testing.T) {
			driver, lib, first := connect(t, "h100x8", "")
			second, _ := lib.DeviceGetHandleByIndex(1)
			set, _ := register(t, lib, second, nvml.EventTypeXidCriticalError)
			var calls sync.WaitGroup
			defer calls.Wait()
			defer driver.Overlay("")

			driver.Overlay(fmt.Sprintf("[driver]\nlock = %s\n[gpu 0]\nfault.* = hang\n[gpu 1]\nxid.a = 31", c.lock))
			calls.Go(func() { c.hung(first) })
			require.Eventually(t, func() bool { return driver.Stats().Hanging == 1 }, patience, poll)
			answered := make(chan struct{})
			calls.Go(func() { c.other(second); close(answered) })
			require.Eventually(t, func() bool {
				select {
				case <-answered:
					return !c.stalls
				default:
					return c.stalls && driver.Stats().Waiting == 1
				}
			}, patience, poll)

			event, ret := set.Wait(0)
			require.Equal(t, nvml.SUCCESS, ret, "the event wait needs no lock")
			assert.EqualValues(t, 31, event.EventData)
		})
	}
}

func TestDelaysAddUpUnderOneLock(t *testing.T) {
	driver, lib, _ := connect(t, "h100x8", "")
	devices := make([]nvml.Device, 8)
	for i := range devices {
		devices[i], _ = lib.DeviceGetHandleByIndex(i)
	}
	driver.Overlay("[driver]\nlock = all\nfault.* = delay 0.02")
	began := time.Now()
	var calls sync.WaitGroup
	for _, device := range devices {
		calls.Go(func() { power(device) })
	}
	calls.Wait()
	assert.GreaterOrEqual(t, time.Since(began), 8*20*time.Millisecond)
}
