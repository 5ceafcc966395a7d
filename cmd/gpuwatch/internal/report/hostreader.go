package report

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/common"
	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// hostTimeout is longer than blocking.FileTimeout, because one kind of counter can take a file for each core or disk.
const hostTimeout = time.Second

// HostReader reads the counters of a host. One goroutine uses it at a time.
type HostReader struct {
	root string
	// name and physicalCPUs do not change, so they are read only until they are known.
	name         string
	physicalCPUs int
	// Each kind of counter has its own runner, so a file that blocks costs only the counters that come from it.
	topology, cores, memory, disks blocking.Runner
}

// NewHostReader returns a reader of the host whose root directory is root.
func NewHostReader(root string) *HostReader {
	name, _ := os.Hostname() // without it the report has an empty name
	return &HostReader{root: root, name: device.Text(name, device.MaxName)}
}

// Read returns the counters that can be read within hostTimeout.
func (r *HostReader) Read(ctx context.Context) HostCounters {
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	ctx = context.WithValue(ctx, common.EnvKey, common.EnvMap{
		common.HostProcEnvKey: filepath.Join(r.root, "proc"), common.HostSysEnvKey: filepath.Join(r.root, "sys"),
		common.HostDevEnvKey: filepath.Join(r.root, "dev"), common.HostRunEnvKey: filepath.Join(r.root, "run"),
	})
	var (
		h     HostCounters
		reads sync.WaitGroup
	)
	if r.physicalCPUs == 0 {
		reads.Go(func() { r.physicalCPUs = readOrZero(ctx, &r.topology, physicalCPUs) })
	}
	reads.Go(func() { h.cores = readOrZero(ctx, &r.cores, coreTimes) })
	reads.Go(func() { h.memory = readOrZero(ctx, &r.memory, mem.VirtualMemoryWithContext) })
	reads.Go(func() { h.disks = readOrZero(ctx, &r.disks, r.wholeDisks) })
	reads.Wait()
	h.name, h.physical = r.name, r.physicalCPUs
	return h
}

// readOrZero returns what read gives, or the zero value if it has not returned when ctx ends.
func readOrZero[T any](ctx context.Context, runner *blocking.Runner, read func(context.Context) (T, error)) T {
	value, _ := blocking.Call(ctx, runner, func() T {
		value, _ := read(ctx) // the report shows what is missing as absent
		return value
	})
	return value
}

func physicalCPUs(ctx context.Context) (int, error) { return cpu.CountsWithContext(ctx, false) }

func coreTimes(ctx context.Context) ([]cpu.TimesStat, error) { return cpu.TimesWithContext(ctx, true) }

// wholeDisks leaves out partitions and mapped devices, which would count their disk's bytes again.
func (r *HostReader) wholeDisks(ctx context.Context) (map[string]disk.IOCountersStat, error) {
	disks, err := disk.IOCountersWithContext(ctx)
	maps.DeleteFunc(disks, func(name string, _ disk.IOCountersStat) bool {
		_, err := os.Stat(filepath.Join(r.root, "sys/block", strings.ReplaceAll(name, "/", "!"), "device"))
		return err != nil
	})
	return disks, err
}
