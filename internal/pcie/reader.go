// Package pcie reads from sysfs the links between a PCI device and its root port.
package pcie

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Everything is read in every fullEvery-th collection, and in the first that comes fullAfter the last such. That is
// about once a minute at the default interval and at any longer one.
const (
	fullEvery = 6
	fullAfter = 55 * time.Second
)

// Request asks for the path above a device.
type Request struct {
	BusID string
	// Load is the utilization of the GPU, or of the busiest that the device serves.
	Load float64
	// Busy has the links above the device's own read in this collection, and that too if it was last found slow. The
	// driver tells of a GPU's own link, and an adapter's seldom changes.
	Busy bool
}

// Reader follows the paths of some devices. One goroutine at a time may call it.
type Reader struct {
	sysfs *Sysfs
	// everyLink is true if all links are to be read in every collection.
	everyLink bool
	log       *zap.Logger
	warned    bool
	round     round
	lastFull  time.Time

	mu sync.Mutex // guards the following maps and what is in them
	// chains is by bus id, and functions by directory.
	chains    map[string]*chain
	functions map[string]*function
}

// chain is the functions from a device up to its root port. Each two of them are the ends of a link: between those
// pairs lies the bus inside a switch, from a downstream port to the upstream port, which is no link.
type chain struct {
	// target is where the device's entry on the bus led in the round read.
	target    string
	read      int
	functions []*function
}

// NewReader reads nothing yet. With everyLink, idle links too are read in every collection.
func NewReader(sysfs *Sysfs, everyLink bool, log *zap.Logger) *Reader {
	return &Reader{sysfs: sysfs, everyLink: everyLink, log: log, chains: map[string]*chain{}, functions: map[string]*function{}}
}

// Read reads what is due, and returns a path for each request. It waits at most blocking.FileTimeout. Unless the host is
// bareMetal its ports are emulated, whichever vendor they name, and only their errors are read.
func (r *Reader) Read(ctx context.Context, now time.Time, requests []Request, bareMetal bool) []device.PCIePath {
	r.round.number, r.round.time = r.round.number+1, now
	if r.round.number-r.round.lastFull >= fullEvery || now.Sub(r.lastFull) >= fullAfter {
		r.round.lastFull, r.lastFull = r.round.number, now
	}
	round := r.round
	inTime := r.sysfs.run(ctx, &r.mu, func(p *pass) {
		for _, request := range requests {
			r.read(p, &round, request, bareMetal)
		}
	})
	paths := make([]device.PCIePath, len(requests))
	if !inTime && ctx.Err() == nil && !r.warned {
		r.warned = true
		r.log.Warn("A file of a PCIe link does not answer. What depends on it is left out until it does.",
			zap.String("under", r.sysfs.devices))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, request := range requests {
		paths[i] = r.chains[request.BusID].path(&round, request.Load, bareMetal)
	}
	return paths
}

func (r *Reader) read(p *pass, round *round, request Request, bareMetal bool) {
	c := r.find(p, round, request.BusID)
	functions := c.functions // a later pass may replace them while this one is blocked
	for i, f := range functions {
		if f.readErrors(p, round); bareMetal {
			f.readLimits(p, round, i%2 == 1)
		}
	}
	if !bareMetal || c.emulated() {
		return
	}
	for i := 0; i < len(functions); i += 2 {
		f, port := functions[i], functions[i+1]
		wasSlow := f.generation.OK && f.generation.Value < min(f.end.MaxGeneration.Value, port.end.MaxGeneration.Value)
		if round.due(f.linkRead, r.everyLink || request.Busy && (i > 0 || wasSlow)) {
			f.readLink(p, round, request.Busy)
		}
	}
}

// find returns a device's chain, which it looks up again in each full round, since a device can be removed or come late.
func (r *Reader) find(p *pass, round *round, busID string) *chain {
	c := r.chains[busID]
	if c == nil {
		c = &chain{}
		r.chains[busID] = c
	}
	if !round.due(c.read, false) {
		return c
	}
	target, answered := p.target(r.sysfs.devices + "/" + device.SysfsAddress(busID))
	if !answered {
		return c
	}
	if c.read = round.number; target != c.target {
		if len(c.functions) > 0 {
			delete(r.functions, c.functions[0].dir) // another card may come in its place
		}
		c.target, c.functions = target, r.upFrom(filepath.Join(r.sysfs.devices, target))
	}
	return c
}

// upFrom returns the ends of the links above a directory such as pci0000:15/0000:15:01.0/0000:16:00.0. They stop at the
// nearest root bus, so a domain of Intel's VMD, whose bus is below a PCI function, ends at its own root port.
func (r *Reader) upFrom(dir string) (functions []*function) {
	for ; isFunction(filepath.Base(dir)); dir = filepath.Dir(dir) {
		if r.functions[dir] == nil {
			r.functions[dir] = newFunction(dir)
		}
		functions = append(functions, r.functions[dir])
	}
	return functions[:len(functions)&^1] // the last may have no port above it, as in many virtual machines
}

func isFunction(name string) bool { return strings.Contains(name, ".") && device.BusID(name) != "" }

func (c *chain) emulated() bool { return slices.ContainsFunc(c.functions, (*function).emulated) }

// path returns a copy of what is known, without the readings that have been due and have not come.
func (c *chain) path(r *round, load float64, bareMetal bool) device.PCIePath {
	if c == nil || c.read == 0 || bareMetal && slices.ContainsFunc(c.functions, func(f *function) bool { return f.limitsRead == 0 }) {
		return nil
	}
	path, physical := make(device.PCIePath, len(c.functions)/2), bareMetal && !c.emulated()
	for i := range path {
		link, lower := &path[i], c.functions[2*i]
		link.Lower, link.Upper = lower.asEnd(r, physical), c.functions[2*i+1].asEnd(r, physical)
		if physical && !r.due(lower.linkRead, false) {
			link.Time, link.Generation, link.Width = lower.linkTime, lower.generation, lower.width
			link.Load = device.Opt[float64]{Value: load, OK: lower.linkRead == r.number}
		}
		link.MaxGeneration = bothAllow(link.Lower.MaxGeneration, link.Upper.MaxGeneration, link.Generation)
		link.MaxWidth = bothAllow(link.Lower.MaxWidth, link.Upper.MaxWidth, link.Width)
	}
	return path
}

func (f *function) asEnd(r *round, physical bool) device.PCIeEnd {
	end := f.end
	if !physical {
		end = device.PCIeEnd{BusID: end.BusID, Errors: end.Errors}
	}
	for severity, last := range f.errorsRead {
		if r.due(last, false) {
			end.Errors[severity] = device.Opt[device.AERCount]{}
		}
	}
	return end
}

// bothAllow is absent if the link does better than that, since one of the limits is then not true.
func bothAllow(lower, upper, current device.Opt[float64]) device.Opt[float64] {
	if most := min(lower.Value, upper.Value); lower.OK && upper.OK && current.Value <= most {
		return device.Some(most)
	}
	return device.Opt[float64]{}
}
