// Package pcietest builds the PCI part of a host's sysfs, for tests and benchmarks.
package pcietest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Tree is the sysfs under a host's root directory.
type Tree struct {
	T    testing.TB
	Root string
}

// Function is a PCI function. Its Address has the form of sysfs, such as 0000:18:00.0. Generation and Width are the
// most that it allows, and its link runs at those. With a Generation of 0 it is conventional PCI, and has no link.
type Function struct {
	Address, Vendor, Class string
	Generation, Width      int
	NUMANode               int
}

// GPU returns an NVIDIA GPU of generation 5 with 16 lanes. The following two are alike.
func GPU(address string) Function { return Function{address, "0x10de", "0x030200", 5, 16, 0} }

// Adapter returns an InfiniBand adapter.
func Adapter(address string) Function { return Function{address, "0x15b3", "0x020700", 5, 16, 0} }

// Bridge returns a root port, or a port of a switch.
func Bridge(address string) Function { return Function{address, "0x8086", "0x060400", 5, 16, 0} }

// Add adds a chain of functions, each below the one before it. Those that exist already are left as they are, and the
// chain may begin at one of them.
func (t *Tree) Add(chain ...Function) {
	t.T.Helper()
	dir := filepath.Join(t.Root, "sys/devices/pci"+chain[0].Address[:len(chain[0].Address)-len(":00.0")])
	for _, f := range chain {
		if existing, err := filepath.EvalSymlinks(t.link(f.Address)); err == nil {
			dir = existing
		} else {
			dir = filepath.Join(dir, f.Address)
			t.AddAt(dir, f)
		}
	}
}

// AddAt adds a function with a directory of the caller's choice, which must end in its address.
func (t *Tree) AddAt(dir string, f Function) {
	t.T.Helper()
	link := t.link(f.Address)
	require.NoError(t.T, os.MkdirAll(filepath.Join(dir, "power"), 0o750))
	require.NoError(t.T, os.MkdirAll(filepath.Dir(link), 0o750))
	target, err := filepath.Rel(filepath.Dir(link), dir)
	require.NoError(t.T, err)
	require.NoError(t.T, os.Symlink(target, link))

	t.Write(f.Address, "vendor", f.Vendor)
	t.Write(f.Address, "class", f.Class)
	t.Write(f.Address, "numa_node", strconv.Itoa(f.NUMANode))
	t.Write(f.Address, "power/runtime_status", "active")
	if f.Generation == 0 {
		return
	}
	t.Write(f.Address, "max_link_speed", speeds[f.Generation])
	t.Write(f.Address, "max_link_width", strconv.Itoa(f.Width))
	t.train(f.Address, f.Generation, f.Width)
	for severity := range errorKinds {
		t.SetErrors(f.Address, severity, "", 0)
	}
}

var speeds = []string{"Unknown", "2.5 GT/s PCIe", "5.0 GT/s PCIe", "8.0 GT/s PCIe", "16.0 GT/s PCIe", "32.0 GT/s PCIe", "64.0 GT/s PCIe"}

func (t *Tree) link(address string) string {
	return filepath.Join(t.Root, "sys/bus/pci/devices", address)
}

// Dir returns a function's directory under sys/devices.
func (t *Tree) Dir(address string) string {
	t.T.Helper()
	target, err := os.Readlink(t.link(address))
	require.NoError(t.T, err)
	return filepath.Join(filepath.Dir(t.link(address)), target)
}

// Write gives a function's file one line. A reader sees either the old content or the new.
func (t *Tree) Write(address, file, line string) {
	t.T.Helper()
	path := filepath.Join(t.Dir(address), file)
	require.NoError(t.T, os.WriteFile(path+".new", []byte(line+"\n"), 0o600))
	require.NoError(t.T, os.Rename(path+".new", path))
}

// SetLink sets the generation and the width at which the link above a function runs, at both its ends.
func (t *Tree) SetLink(address string, generation, width int) {
	t.T.Helper()
	t.train(address, generation, width)
	t.train(filepath.Base(filepath.Dir(t.Dir(address))), generation, width)
}

func (t *Tree) train(address string, generation, width int) {
	t.T.Helper()
	t.Write(address, "current_link_speed", speeds[generation])
	t.Write(address, "current_link_width", strconv.Itoa(width))
}

// Severity is the name of one of a function's files of errors.
type Severity string

// The severities.
const (
	Correctable Severity = "aer_dev_correctable"
	NonFatal    Severity = "aer_dev_nonfatal"
	Fatal       Severity = "aer_dev_fatal"
)

const uncorrectableKinds = "Undefined DLP SDES TLP FCP CmpltTO CmpltAbrt UnxCmplt RxOF MalfTLP ECRC UnsupReq ACSViol " +
	"UncorrIntErr BlockedTLP AtomicOpBlocked TLPBlockedErr PoisonTLPBlocked "

// errorKinds has the names on the lines of each file. The last is the total.
var errorKinds = map[Severity][]string{
	Correctable: strings.Fields("RxErr BadTLP BadDLLP Rollover Timeout NonFatalErr CorrIntErr HeaderOF TOTAL_ERR_COR"),
	NonFatal:    strings.Fields(uncorrectableKinds + "TOTAL_ERR_NONFATAL"),
	Fatal:       strings.Fields(uncorrectableKinds + "TOTAL_ERR_FATAL"),
}

// SetErrors sets a function's count of one severity. All the errors are of one kind, such as BadTLP or UnsupReq.
func (t *Tree) SetErrors(address string, severity Severity, kind string, count int) {
	t.T.Helper()
	kinds := errorKinds[severity]
	require.Contains(t.T, kinds, cmp.Or(kind, kinds[0]))
	counts := map[string]int{kind: count, kinds[len(kinds)-1]: count}
	var lines []string
	for _, name := range kinds {
		lines = append(lines, fmt.Sprint(name, " ", counts[name]))
	}
	t.Write(address, string(severity), strings.Join(lines, "\n"))
}
