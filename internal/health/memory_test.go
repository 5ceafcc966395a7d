package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestConditionsOfMemoryAndFirmware(t *testing.T) {
	const (
		flag, sram, lifetime = device.SRAMThresholdExceeded, device.SRAMUncorrected, device.LifetimeSRAMUncorrected
		banks, rows          = device.BanksWithoutSpares, device.RowsRemappedUncorrected
		weakPages, badPages  = device.PagesRetiredCorrected, device.PagesRetiredUncorrected
		exhausted            = "predicted_failure spare_rows_exhausted/replace_gpu"
	)
	for _, c := range []struct {
		want        string
		collections []readings
	}{
		{"ok", []readings{{device.MemoryUnrepairable: 0, device.RepairPending: 0, device.InfoROMCorrupt: 0, flag: 0, banks: 0}}},
		{"failed memory_unrepairable/replace_gpu", []readings{{device.MemoryUnrepairable: 1}, {}}},
		{"predicted_failure repair_pending/reset_gpu", []readings{{device.RepairPending: 1}, {}}},
		{"ok", []readings{{device.RepairPending: 1}, {device.RepairPending: 0}}},
		{"degraded inforom_corrupt/watch", []readings{{device.InfoROMCorrupt: 1}, {}}},

		{"predicted_failure sram_errors/replace_gpu", []readings{{flag: 1, sram: 0}, {sram: 0}, {sram: 1}}},
		{"ok", []readings{{flag: 1}, {flag: 0}}},
		{"ok", []readings{{sram: 0, lifetime: 100, device.SRAMCorrected: 1e5}}},
		{"degraded sram_errors/reset_gpu", []readings{{sram: 1, lifetime: 4}, {flag: 0}}},
		{"predicted_failure sram_errors/reset_gpu", []readings{{sram: 1, lifetime: 5}}},
		{"ok", []readings{{sram: 1, lifetime: 5}, {sram: 0, lifetime: 5}}},

		{"predicted_failure spare_rows_exhausted/watch", []readings{{banks: 1, rows: 8}, {rows: 8}}},
		{"ok", []readings{{banks: 0, rows: 511}}},
		{exhausted, []readings{{banks: 0, rows: 512}}},
		{exhausted, []readings{{banks: 0, rows: 512}, {banks: 0}, {banks: 1}}},
		{exhausted, []readings{{weakPages: 60, badPages: 3}, {badPages: 3}}},
		{"ok", []readings{{weakPages: 40, badPages: 22}, {weakPages: 40, badPages: 22}}},
		{exhausted, []readings{{weakPages: 41, badPages: 22}}},
		{"ok", []readings{{badPages: 15}, {badPages: 16}}},
		{"ok", []readings{{badPages: 13}, {badPages: 15}}},
		{exhausted, []readings{{badPages: 14}, {badPages: 15}, {badPages: 16}}},
	} {
		assert.Equal(t, c.want, verdictAfter(c.collections...), "%v", c.collections)
	}
}

func TestStormOfCorrectedErrorsIsWatchedAndNeverDrains(t *testing.T) {
	n := newLinkedNode(t, 1)
	perSecond := func(rate float64) func() { return func() { n.gpus[0].values[device.ECCCorrected] += 10 * rate } }
	require.Equal(t, []string{""}, n.run(time.Hour, perSecond(99)))
	require.Equal(t, []string{"corrected_ecc"}, n.run(time.Minute, perSecond(1000)))
	require.Equal(t, []string{"corrected_ecc"}, n.run(30*time.Minute))
	require.Equal(t, []string{"corrected_ecc", ""}, n.run(11*time.Minute))
	n.run(2*time.Minute, perSecond(1000))
	n.resetGPU()
	require.Equal(t, []string{"corrected_ecc", ""}, n.run(20*time.Second))
}

func TestCountThatFailsIsNotMadeUpForByAnotherAtZero(t *testing.T) {
	var g testGPU
	var dev device.Device
	dev.Put(device.ECCUncorrected, 1)
	g.observe(second(0), &dev, nil)
	dev = device.Device{}
	dev.Put(device.DRAMUncorrected, 0)
	dev.Faults[device.ECCUncorrected] = device.Failed
	g.observe(second(10), &dev, nil)
	require.Equal(t, "degraded uncorrected_ecc/reset_gpu", summary(&g))
}
