// Package networktest adds InfiniBand and RoCE adapters to a host's sysfs, for tests and benchmarks.
package networktest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Adapter is an adapter with one port, whose hw.id is its name followed by ":1".
type Adapter struct {
	t testing.TB
	// Entry is its place in sys/class/infiniband, and Dir its own directory.
	Entry, Dir string
}

// AddAll adds an adapter for each address, such as those of pcietest.H100Node. They are named mlx5_0, mlx5_1 and so on.
func AddAll(t testing.TB, root string, addresses []string) (adapters []*Adapter) {
	t.Helper()
	for i, address := range addresses {
		adapters = append(adapters, Add(t, root, fmt.Sprint("mlx5_", i), address))
	}
	return adapters
}

// Add adds a ConnectX-7 whose InfiniBand port is up at 400 Gb/s, and has had no traffic and no errors. address is that of
// a PCI function that root has already. If it is empty, the adapter has no link to a device.
func Add(t testing.TB, root, name, address string) *Adapter {
	t.Helper()
	entry := filepath.Join(root, "sys/class/infiniband", name)
	a := &Adapter{t: t, Entry: entry, Dir: entry}
	var function string
	if address != "" {
		link := filepath.Join(root, "sys/bus/pci/devices", address)
		target, err := os.Readlink(link)
		require.NoError(t, err)
		function = filepath.Join(filepath.Dir(link), target)
		a.Dir = filepath.Join(function, "infiniband", name)
	}
	a.Write("board_id", "MT_0000000838")
	a.Write("fw_ver", "28.41.1000")
	a.Write("hca_type", "MT4129")
	a.Write("ports/1/link_layer", "InfiniBand")
	for counter := range device.PortCarrierChanges {
		a.Count(counter.String(), 0)
	}
	a.Up()
	if address != "" {
		Link(t, filepath.Join(a.Dir, "device"), function)
		Link(t, entry, a.Dir)
	}
	return a
}

// Link makes a relative symbolic link, as those of sysfs are.
func Link(t testing.TB, link, target string) {
	t.Helper()
	relative, err := filepath.Rel(filepath.Dir(link), target)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o750))
	require.NoError(t, os.Symlink(relative, link))
}

// Write gives a file under the adapter's directory one line. A reader sees either the old content or the new.
func (a *Adapter) Write(file, line string) {
	a.t.Helper()
	path := filepath.Join(a.Dir, file)
	require.NoError(a.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(a.t, os.WriteFile(path+".new", []byte(line+"\n"), 0o600))
	require.NoError(a.t, os.Rename(path+".new", path))
}

// Count sets one of the port's counters, such as symbol_error.
func (a *Adapter) Count(name string, value int64) {
	a.t.Helper()
	folder := "ports/1/counters/"
	if strings.HasPrefix(name, "roce_") || strings.HasSuffix(name, "_err") {
		folder = "ports/1/hw_counters/"
	}
	a.Write(folder+name, fmt.Sprint(value))
}

// Up brings the port up at 400 Gb/s.
func (a *Adapter) Up() {
	a.t.Helper()
	a.Write("ports/1/rate", "400 Gb/sec (4X NDR)")
	a.Write("ports/1/phys_state", "5: LinkUp")
	a.Write("ports/1/state", "4: ACTIVE")
}

// Down takes the port's link away. Its counters stay as they are.
func (a *Adapter) Down() {
	a.t.Helper()
	a.Write("ports/1/state", "1: DOWN")
	a.Write("ports/1/phys_state", "2: Polling")
	a.Write("ports/1/rate", "10 Gb/sec (4X SDR)")
}

// Remove takes the adapter away, as its driver does. Its PCI function stays.
func (a *Adapter) Remove() {
	a.t.Helper()
	if a.Dir != a.Entry {
		require.NoError(a.t, os.RemoveAll(filepath.Dir(a.Dir)))
	}
	require.NoError(a.t, os.RemoveAll(a.Entry))
}
