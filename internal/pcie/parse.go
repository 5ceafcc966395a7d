package pcie

import (
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// transferRates has the GT/s of each generation, from the first.
var transferRates = []float64{2.5, 5, 8, 16, 32, 64, 128}

// parseGeneration reads a speed. Kernels spell it "8 GT/s" or "8.0 GT/s PCIe", and "Unknown speed" or "Unknown".
func parseGeneration(text string) device.Opt[float64] {
	number, _, hasUnit := strings.Cut(text, " GT/s")
	rate, _ := strconv.ParseFloat(number, 64) // 0 is no generation's rate
	if i := slices.Index(transferRates, rate); hasUnit && i >= 0 {
		return device.Some(float64(i + 1))
	}
	return device.Opt[float64]{}
}

// parseWidth reads a number of lanes. The kernel gives 0 for a link that is down and for a virtual function, 255 for a
// limit that it does not know, and 63 for a device that has left the bus.
func parseWidth(text string) device.Opt[float64] {
	switch lanes, _ := strconv.Atoi(text); lanes {
	case 1, 2, 4, 8, 12, 16, 32:
		return device.Some(float64(lanes))
	}
	return device.Opt[float64]{}
}

// softwareErrors has the kernel's names for the errors with which a sound function refuses a request: a probe of an
// absent function, a read of the wrong address, or a peer-to-peer access that is not allowed. NonFatalErr is such an
// error that is reported as correctable, and HeaderOF only says that the log of errors is full.
var softwareErrors = []string{
	"UnsupReq", "ACSViol", "CmpltAbrt", "BlockedTLP", "AtomicOpBlocked", "TLPBlockedErr", "DMWrReqBlocked", "NonFatalErr", "HeaderOF",
}

// parseErrors reads a file aer_dev_*. It has a line for each kind of error, then a total of the reports. One report can
// have several kinds, or none if the function could no longer be read (drivers/pci/pcie/aer.c).
func parseErrors(text string) device.Opt[device.AERCount] {
	var software, mostOfOneKind float64
	for line := range strings.Lines(text) {
		space := strings.LastIndexByte(line, ' ')
		n, err := strconv.ParseUint(strings.TrimSpace(line[space+1:]), 10, 63)
		if space < 0 || err != nil {
			break
		}
		switch name, count := line[:space], float64(n); {
		case strings.HasPrefix(name, "TOTAL_ERR_"):
			return device.Some(device.AERCount{Total: count, Hardware: max(count-software, mostOfOneKind)})
		case n == 0:
		case slices.Contains(softwareErrors, name):
			software += count
		default:
			mostOfOneKind = max(mostOfOneKind, count)
		}
	}
	return device.Opt[device.AERCount]{}
}
