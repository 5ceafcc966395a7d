package nvml

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	xidOn3B      = "NVRM: Xid (PCI:0000:3b:00): "
	fatalLink    = "149, NETIR Fatal XC0 i0 Link -1 (0x000fe406 0x00000000)"
	nonfatalLink = "149, NETIR_BER_EVENT Nonfatal XC0 i0 Link 03 (0x00000013 0x00000000)"
)

func parseLine(t *testing.T, text string) device.XID {
	t.Helper()
	xid, _, ok := Vendor{}.ParseXID(xidOn3B + text)
	require.True(t, ok, text)
	return xid
}

func TestEveryCodeIsKnownAndThoseThatNeedAResetAreFatal(t *testing.T) {
	// NVIDIA's catalogue resets the GPU, or restarts the machine, for these and for 109.
	resets := []int{46, 48, 62, 64, 74, 79, 95, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158}
	for code := 1; code <= 176; code++ {
		entry, known := catalogue[code]
		require.True(t, known, code)
		assert.NotEmpty(t, entry.Meaning, code)
		if slices.Contains(resets, code) {
			assert.GreaterOrEqual(t, entry.Action, device.ActionReset, code)
		}
		assert.Equal(t, entry.Action >= device.ActionReset && code != 109 || code == 54, entry.Class == device.XIDFatal, code)
	}
}

func TestLinesNameTheGPUAndTheCode(t *testing.T) {
	for text, want := range map[string]string{
		"NVRM: Xid (PCI:0000:cb:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.": "00000000:CB:00.0 79",
		"NVRM: Xid (PCI:0009:01:00 GPU-I:03 GPU-CI:00): 94, pid=7, Contained":                          "00000009:01:00.0 94 instance 3",
		"NVRM: Xid (0000:03:00): 13, 0001":                                                             "00000000:03:00.0 13",
		"NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.":                                          "00000000:3B:00.0 79",
		"NVRM: GPU at 0000:01:00.0 has fallen off the bus.":                                            "00000000:01:00.0 79",

		"NVRM: The NVIDIA GPU 0000:18:00.0\nNVRM: (PCI ID: 10de:2901) installed in this system has\nNVRM: fallen off the bus and is": "00000000:18:00.0 79",
		"NVRM: The NVIDIA GPU 0000:18:00.0 (PCI ID: 10de:1c8d)\nNVRM: installed in this system has fallen off the bus":               "00000000:18:00.0 79",
		"NVRM: The NVIDIA GPU 0000:18:00.0 (PCI ID: 10de:1c8d)\nNVRM: installed in this system is not supported":                     "",

		"NVRM: GPU 0000:3b:00.0: RmInitAdapter failed!":           "",
		"nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal": "",
		`audit: comm="x;NVRM: Xid (PCI:0000:18:00): 79,"`:         "",
		"a[7]: segfault in b\nNVRM: Xid (PCI:0000:18:00): 79, c":  "",
		"NVRM: Xid (3b:0[7]: segfault in 0): 79, c":               "",
	} {
		got := ""
		if r, busID, ok := (Vendor{}).ParseXID(text); ok {
			if got = fmt.Sprint(busID, " ", r.Code); r.GPUInstance.OK {
				got += fmt.Sprint(" instance ", r.GPUInstance.Value)
			}
		}
		assert.Equal(t, want, got, text)
	}
}

func TestLineSaysMoreThanItsCode(t *testing.T) {
	const changed = "154, GPU recovery action changed from "
	for text, want := range map[string]string{
		fatalLink:    "fatal reset_gpu",
		nonfatalLink: "warning check_fabric",
		"144, pid=7, name=a, SAW_MVB Fatal   XC0 i0 Link 00 (0x1 0x2)":        "fatal reset_gpu",
		"145, pid=7, name=a, RLW Nonfatal XC1 i0 Link 00 (0x1 0x2)":           "warning check_fabric",
		"145, pid=7, name=, X Fatal XC0 , RLW Nonfatal XC1 i0 Link 00 (0x1)":  "warning check_fabric",
		"145, pid=7, name=Fatal, Ch 00000008":                                 "warning check_fabric",
		"149, pid=7, name=x, Nonfatal, NETIR Fatal XC0 i0 Link 01 (0x1 0x2)":  "fatal reset_gpu",
		"79, pid=7, name=Nonfatal, GPU has fallen off the bus.":               "fatal reboot_node",
		"74, NVLink: fatal error detected on link 6(0x10000, 0x0)":            "fatal reset_gpu",
		"74, pid=7, name=python3, NVLink: non-fatal error detected on link 6": "warning watch",
		"95, pid=7, name=ééé nonfatal, Uncontained: LTC TAG":                  "fatal reset_gpu",
		"155, NVLINK: SW Defined Error":                                       "fatal reset_gpu",
		"13, Graphics Exception: fatal":                                       "application restart_application",
		changed + "0x0 (None) to 0x2 (Node Reboot Required)":                  "warning reboot_node",
		changed + "0x1 (GPU Reset Required) to 0x0 (None)":                    "warning none",
	} {
		r := parseLine(t, text)
		assert.Equal(t, want, fmt.Sprint(r.Class, " ", r.Action), text)
	}
	assert.Equal(t, "NETIR Fatal XC0 i0 Link -1 (0x000fe406 0x00000000)", parseLine(t, fatalLink).Detail)
	assert.Equal(t, "name=\uFFFD[2J", parseLine(t, "13, name=\x1b[2J").Detail)
}

func FuzzParseXID(f *testing.F) {
	f.Add("NVRM: Xid (PCI:0009:01:00 GPU-I:03 GPU-CI:00): 94, pid=7")
	f.Add(xidOn3B + fatalLink)
	f.Fuzz(func(t *testing.T, text string) {
		if r, busID, ok := (Vendor{}).ParseXID(text); ok {
			require.Len(t, busID, len("00000000:00:00.0"))
			require.GreaterOrEqual(t, r.Code, 0)
			require.LessOrEqual(t, len(r.Detail), longestDetail)
		}
	})
}
