package pcie

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestSpeedsOfAllKernelsAreRead(t *testing.T) {
	for text, generation := range map[string]float64{
		"2.5 GT/s": 1, "5 GT/s": 2, "8 GT/s": 3, "16 GT/s": 4, "8.0 GT/s PCIe": 3, "32.0 GT/s PCIe": 5, "64.0 GT/s PCIe": 6,
		"": 0, "Unknown": 0, "Unknown speed": 0, "66 MHz PCI": 0, "16": 0, "7 GT/s": 0, "NaN GT/s": 0, "\x00\xff GT/s": 0,
	} {
		assert.Equal(t, device.Opt[float64]{Value: generation, OK: generation > 0}, parseGeneration(text), "%q", text)
	}
}

func TestOnlyWidthsThatALinkCanHaveAreRead(t *testing.T) {
	for text, lanes := range map[string]float64{"1": 1, "16": 16, "0": 0, "63": 0, "255": 0, "-8": 0, "3": 0, "x16": 0, "": 0} {
		assert.Equal(t, device.Opt[float64]{Value: lanes, OK: lanes > 0}, parseWidth(text), "%q", text)
	}
}

func TestErrorsThatSoftwareCausesAreToldApart(t *testing.T) {
	for text, want := range map[string]device.AERCount{
		"RxErr 0\nTOTAL_ERR_COR 0":                                 {},
		"RxErr 7\nBadTLP 7\nTOTAL_ERR_COR 9":                       {Total: 9, Hardware: 9},
		"DLP 0\nUnsupReq 4\nACSViol 1\nTOTAL_ERR_NONFATAL 5":       {Total: 5},
		"BadTLP 2\nNonFatalErr 40\nHeaderOF 39\nTOTAL_ERR_COR 42":  {Total: 42, Hardware: 2},
		"SDES 0\nTOTAL_ERR_FATAL 1":                                {Total: 1, Hardware: 1},
		"Receiver Error 2\ndev_cor_errs_bit[3] 1\nTOTAL_ERR_COR 3": {Total: 3, Hardware: 3},
	} {
		assert.Equal(t, device.Some(want), parseErrors(text), "%q", text)
	}
	for _, garbled := range []string{
		"", "12", "RxErr 3", "TOTAL_ERR_COR", "TOTAL_ERR_COR -1", "TOTAL_ERR_COR 1e9", "TOTAL_ERR_COR 18446744073709551615",
		"UnsupReq ?\nTOTAL_ERR_FATAL 1",
	} {
		assert.False(t, parseErrors(garbled).OK, "%q", garbled)
	}
}
