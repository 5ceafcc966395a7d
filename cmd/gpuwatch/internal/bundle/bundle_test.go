//go:build linux

package bundle

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
)

var booted = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func TestNamesAreHiddenAndTheRestOfALineStays(t *testing.T) {
	for text, want := range map[string]string{
		"pid=7, name=python3, Ch 00000001 caused by previous Xid 149": "pid=7, name=[hidden], Ch 00000001 caused by previous Xid 149",
		"pid=7, name=longer-than-any-of-linux, Timeout, again":        "pid=7, name=[hidden], Timeout, again",
		"pid=7, name=cut, short":                                      "pid=7, name=[hidden]",
		"the client 'nvidia-powerd' (pid 849)\nNVRM: has 570, but":    "the client '[hidden]' (pid 849)\nNVRM: has 570, but",
		"Release Build  (ada@build-7)  Mon":                           "Release Build  ([hidden])  Mon",
		"the client has the version 550.76, but":                      "the client has the version 550.76, but",
		"NETIR Fatal XC0 i0 Link 00 (0x025001c6 0x00000000)":          "NETIR Fatal XC0 i0 Link 00 (0x025001c6 0x00000000)",
	} {
		assert.Equal(t, want, new(Bundle).kernelText(text))
	}
}

func TestNoPartOfAnyNameIsLeft(t *testing.T) {
	pieces := []string{"Z", "Z", "Z", ", ", ",", " ", "\n", "'", "\xff", "é", "name=", "comm: ", "' (pid "}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		name := ""
		for range random.IntN(16) {
			name += pieces[random.IntN(len(pieces))]
		}
		name = name[:min(len(name), 15)]
		for _, form := range []string{
			"pid=7, name=%, Ch 00000008, intr 0", "pid=7, name=%,", "pid=7, name=%", "ProcID=7, name='%'",
			"API mismatch: the client '%' (pid 7)\nNVRM: has", "late unmap, comm: %, 0x1",
		} {
			line := strings.Replace(form, "%", name, 1)
			// The history has the line after its control characters have been replaced.
			for _, text := range []string{line, device.Text(line, device.MaxPath)} {
				require.NotContains(t, new(Bundle).kernelText(text), "Z", "%q", text)
			}
		}
	}
}

func TestOnlyTheDriversLinesAndPCIeErrorsAreTaken(t *testing.T) {
	for text, taken := range map[string]bool{
		"NVRM: GPU Board Serial Number: 1650":                                                    true,
		"nvidia-nvswitch1: SXid (PCI:0000:84:00.0): 20034, Fatal, Link 30 LTSSM Fault Up":        true,
		"mlx5_core 0000:19:00.0: poll_health:971:(pid 0): device's health compromised":           true,
		"infiniband mlx5_0: create_qp:3192:(pid 7): Create QP type 2 failed":                     true,
		"pcieport 0000:00:03.1: AER: Correctable error message received from 0000:00:00.0":       true,
		"vfio-pci 0000:18:00.0: PCIe Bus Error: severity=Correctable, type=Data Link Layer":      true,
		"vfio-pci 0000:18:00.0:    [ 6] BadTLP":                                                  true,
		"{1}[Hardware Error]:   section_type: PCIe error":                                        true,
		"nvme 0000:01:00.0: enabling device":                                                     false,
		"mlx5_core[7]: segfault at 0 ip 0 sp 0 error 4 in libmine.so":                            false,
		"NVRM: mine[7]: segfault at 0 ip 0 sp 0 error 4 in libmine.so":                           false,
		"NVRM: mine invoked oom-killer: gfp_mask=0x0":                                            false,
		`audit: type=1400 apparmor="DENIED" name="/home/ada/NVRM: AER: mlx5_core" comm="python"`: false,
	} {
		root, b := t.TempDir(), new(Bundle)
		require.NoError(t, os.Mkdir(filepath.Join(root, "dev"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, "dev/kmsg"), []byte("4,1,61500000,-;"+text+"\n"), 0o600))
		if b.AddKernelLog(t.Context(), root, booted); taken {
			assert.Equal(t, []string{"2026-03-02T12:01:01Z [   61.500000] " + text}, b.kernelLog)
		} else {
			assert.Empty(t, b.kernelLog)
		}
	}
}

func TestDoubtfulAndEarlierRecordsAreLeftOut(t *testing.T) {
	at := func(since time.Duration) kernellog.Mark { return kernellog.Mark{SinceBoot: since} }
	records := []kernellog.Record{
		{Text: "NVRM: early", Mark: at(time.Second)}, {Text: "NVRM: one\nNVRM: \x1b[2J", Mark: at(61 * time.Second)}, {Text: "NVRM: forged", Doubtful: true},
	}
	b := New("", booted, booted.Add(time.Minute), false)
	b.addRecords(records, nil, booted)
	assert.Equal(t, []string{"2026-03-02T12:01:01Z [   61.000000] NVRM: one", strings.Repeat(" ", 36) + "NVRM: \uFFFD[2J"}, b.kernelLog)
	require.Len(t, b.Missing, 1)
	assert.Equal(t, "1 of the kernel's lines", b.Missing[0].What)

	b = New("", booted, booted.Add(time.Minute), true)
	b.addRecords(records, nil, booted)
	assert.Contains(t, b.kernelLog[2], "(doubtful) NVRM: forged")
	assert.Empty(t, b.Missing)
}

func TestWhatIsForbiddenIsNotTakenForEmpty(t *testing.T) {
	b := new(Bundle)
	b.AddHistory(&past.History{}, &fs.PathError{Op: "open", Path: "private", Err: fs.ErrPermission})
	assert.Nil(t, b.history)
	b.addRecords(nil, fs.ErrPermission, booted)
	assert.False(t, b.hasKernelLog)
	require.Len(t, b.Missing, 2)
	assert.Equal(t, onlyRoot, b.Missing[0].Why)
	assert.Equal(t, "the kernel log", b.Missing[1].What)
}

func TestAnAdapterThatHangsCostsOnlyItsOwnDetails(t *testing.T) {
	root, b := t.TempDir(), new(Bundle)
	networktest.Add(t, root, "mlx5_0", "")
	stuck := filepath.Join(networktest.Add(t, root, "mlx5_1", "").Dir, "node_guid")
	require.NoError(t, syscall.Mkfifo(stuck, 0o600))
	writer, err := os.OpenFile(stuck, os.O_RDWR, 0)
	require.NoError(t, err)
	defer writer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()

	b.AddMachine(ctx, root)
	assert.Len(t, b.Adapters, 1)
	assert.Equal(t, []Missing{{What: "the details of mlx5_1", Why: noAnswer}}, b.Missing)
}

const vpd = "\x82\x0b\x00ConnectX-7 " + "\x90\x1e\x00" + "PN\x08MCX75310" + "V2\x02xx" + "SN\x08MT2301X0" + "\x78"

func TestAdaptersAreListedWithTheirSerialNumbersAndCounters(t *testing.T) {
	root, b := t.TempDir(), new(Bundle)
	adapter := networktest.Add(t, root, "mlx5_0", "")
	adapter.Write("device/vpd", vpd)
	adapter.Count("link_downed", 255)
	networktest.Add(t, root, "mlx5_1", "").Write("device/physfn", "")

	b.AddMachine(t.Context(), root)
	require.Len(t, b.Adapters, 1, "a virtual function is no adapter")
	assert.Equal(t, map[string]string{
		"fw_ver": "28.41.1000", "board_id": "MT_0000000838", "hca_type": "MT4129",
		"product": "ConnectX-7", "part_number": "MCX75310", "serial": "MT2301X0",
	}, b.Adapters[0].Facts)
	assert.Equal(t, "255", b.Adapters[0].Ports["1"]["counters/link_downed"])
	assert.Empty(t, b.Machine)
	assert.Empty(t, b.Missing)
}

func TestProductDataThatIsCutShortGivesNoPartOfASerialNumber(t *testing.T) {
	for length := range len(vpd) - 1 {
		facts := map[string]string{}
		addVPD(facts, []byte(vpd[:length]))
		assert.NotContains(t, facts, "serial", length)
	}
}
