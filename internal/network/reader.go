package network

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// patience is how long Read waits for adapters that were quick the last time. What takes longer is in the next Read.
	// An adapter's first round gets blocking.FileTimeout, since a short-lived process has no next.
	patience = 20 * time.Millisecond
	// resolveEvery is how long links and descriptions are trusted while no adapter comes or goes.
	resolveEvery = 5 * time.Minute
	// portsComeUpIn is how long after the boot a port may take. Its driver may have to be built first, as NVIDIA's Network
	// Operator does, and a subnet manager has to find it.
	portsComeUpIn = 10 * time.Minute
)

// Reader reads the ports under one root directory. Keep it across a config reload, since it knows which reads are still
// blocked. Its methods may be called side by side.
type Reader struct {
	root string
	// There is a runner for each kind of read, so that one which blocks does not cost the others.
	listing, locating, searching, dating blocking.Runner

	mu sync.Mutex // guards all following fields
	// list is nil if sysfs has no class of adapters.
	list *list
	// adapters is by name. It keeps one that has gone for as long as a read of it blocks.
	adapters map[string]*adapter
	// gpus has every GPU that has been seen, since one that is lost leaves sysfs and one whose driver is down leaves the
	// snapshot. unlocated is true if sysfs is to be asked for their positions.
	gpus      []gpu
	unlocated bool
	// booted is zero if the host does not show it. dated is true once it has been asked.
	booted time.Time
	dated  bool
	// rounds has the end of each round that may be under way.
	rounds []<-chan struct{}
}

// list is the content of sys/class/infiniband. Nothing changes it.
type list struct {
	names    []string
	entries  []*entry
	resolved time.Time
}

// NewReader reads nothing yet.
func NewReader(root string) *Reader { return &Reader{root: root, adapters: map[string]*adapter{}} }

// Read starts a round of each adapter, and returns the latest of every port. devices has the GPUs that the ports serve.
// expected has the ports that were once up: one of those that has gone is returned with its Presence.
func (r *Reader) Read(ctx context.Context, devices []device.Device, expected []device.PortAddress) []device.Port {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.updateList(ctx)
	if r.list == nil {
		return nil
	}
	if len(r.list.entries) > 0 {
		r.locateGPUs(ctx, devices)
	}
	r.readAdapters(ctx, expected)
	ports, excluded := r.gather(expected)
	ports = append(ports, r.findAbsent(ctx, expected, ports, excluded)...)
	for i := range ports {
		ports[i].Booting = r.isBooting(ctx)
	}
	return ports
}

func (r *Reader) isBooting(ctx context.Context) bool {
	if !r.dated {
		r.booted, r.dated = inTime(ctx, &r.dating, func() time.Time { return bootTime(r.root) })
	}
	return time.Since(r.booted) < portsComeUpIn
}

// inTime returns the result of read, or false if it takes too long.
func inTime[T any](ctx context.Context, runner *blocking.Runner, read func() T) (T, bool) {
	ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
	defer cancel()
	return blocking.Call(ctx, runner, read)
}

func (r *Reader) updateList(ctx context.Context) {
	last := r.list
	now, answered := inTime(ctx, &r.listing, func() *list { return readList(filepath.Join(r.root, "sys/class/infiniband"), last) })
	if answered && now != last {
		r.list, r.unlocated = now, true
		maps.DeleteFunc(r.adapters, func(name string, a *adapter) bool {
			listed := now != nil && slices.ContainsFunc(now.entries, func(e *entry) bool { return e.name == name })
			return !listed && !a.blockedFor(0)
		})
	}
}

// readList returns last if that is still good.
func readList(class string, last *list) *list {
	files, err := os.ReadDir(class)
	if err != nil {
		return nil
	}
	now := &list{resolved: time.Now(), names: make([]string, len(files))}
	for i, file := range files {
		now.names[i] = file.Name()
	}
	if last != nil && slices.Equal(now.names, last.names) && time.Since(last.resolved) < resolveEvery {
		return last
	}
	for _, name := range now.names {
		now.entries = append(now.entries, resolve(class, name))
	}
	return now
}

func (r *Reader) locateGPUs(ctx context.Context, devices []device.Device) {
	for i := range devices {
		dev := &devices[i]
		if dev.Kind != device.GPU || dev.BusID == "" {
			continue
		}
		if at := slices.IndexFunc(r.gpus, func(g gpu) bool { return g.busID == dev.BusID }); at >= 0 {
			r.gpus[at].key = dev.Key
		} else {
			r.gpus, r.unlocated = append(r.gpus, gpu{key: dev.Key, busID: dev.BusID}), true
		}
	}
	if !r.unlocated {
		return
	}
	// The paths come first, because they matter more and take no file that could block.
	r.unlocated = !r.locate(ctx, &r.listing, func(g *gpu, link string) {
		if dir, err := filepath.EvalSymlinks(link); err == nil {
			g.path = pciPath(dir)
		}
	}) || !r.locate(ctx, &r.locating, func(g *gpu, link string) {
		if !g.numa.OK {
			g.numa = parseNUMANode(attribute(link + "/numa_node"))
		}
	})
}

// locate lets find add to each GPU's position, and reports whether that ended in time.
func (r *Reader) locate(ctx context.Context, runner *blocking.Runner, find func(g *gpu, link string)) bool {
	if runner.Stuck() {
		return true // it is tried again with the next list
	}
	gpus := slices.Clone(r.gpus)
	_, answered := inTime(ctx, runner, func() bool {
		for i := range gpus {
			find(&gpus[i], functionLink(r.root, gpus[i].busID))
		}
		return true
	})
	if answered {
		r.gpus = gpus
	}
	return answered
}

// servesGPUs reports whether an adapter's RoCE ports are wanted. Any server may have such ports for its other traffic.
// Where sysfs does not show the adapter's place, nothing says that they are those.
func (r *Reader) servesGPUs(e *entry, expected []device.PortAddress) bool {
	if len(e.path) == 0 || slices.ContainsFunc(expected, e.has) {
		return true
	}
	at := position{path: e.path}
	return slices.ContainsFunc(r.gpus, func(g gpu) bool { return at.closeness(&g.position) >= sameHostBridge })
}

func (e *entry) has(port device.PortAddress) bool {
	return e.address(port.Number).Place() == port.Place()
}

func (r *Reader) readAdapters(ctx context.Context, expected []device.PortAddress) {
	r.rounds = slices.DeleteFunc(r.rounds, blocking.Closed)
	var awaited []<-chan struct{}
	wait := patience
	for _, e := range r.list.entries {
		if e.virtual {
			continue
		}
		a := r.adapters[e.name]
		if a == nil {
			a, wait = &adapter{}, blocking.FileTimeout
			r.adapters[e.name] = a
		}
		slow := a.slow.Load()
		if done := a.begin(e, r.servesGPUs(e, expected)); done != nil {
			if r.rounds = append(r.rounds, done); !slow {
				awaited = append(awaited, done)
			}
		}
	}
	waitForAll(ctx, wait, awaited)
}

func waitForAll(ctx context.Context, longest time.Duration, rounds []<-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	for _, done := range rounds {
		blocking.Wait(ctx, done)
	}
}

// gather returns the ports that serve GPUs, and the entries that can have none.
func (r *Reader) gather(expected []device.PortAddress) (ports []device.Port, excluded []*entry) {
	ports = make([]device.Port, 0, len(r.adapters))
	var bridges []string
	for _, e := range r.list.entries {
		if e.virtual {
			excluded = append(excluded, e)
			continue
		}
		d, own := r.adapters[e.name].last(e)
		if d == nil {
			continue
		}
		if d.managesSwitches {
			bridges = append(bridges, e.address(0).Card())
		}
		gpus, closest := nearest(&position{e.path, d.numa}, r.gpus)
		for i := range own {
			if p := &own[i]; !p.Ethernet || r.servesGPUs(e, expected) {
				p.NearestGPUs, p.SharesSwitch = gpus, closest >= sameSwitch
				ports = append(ports, *p)
			}
		}
	}
	// Only some functions of a bridge carry its mark.
	for _, e := range r.list.entries {
		if slices.Contains(bridges, e.address(0).Card()) {
			excluded = append(excluded, e)
			ports = slices.DeleteFunc(ports, func(p device.Port) bool { return e.has(p.Address) })
		}
	}
	return ports, excluded
}

// Blocked returns the adapters with a read that has not returned for so long that their values are left out.
func (r *Reader) Blocked() (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, a := range r.adapters {
		if a.blockedFor(longestRead) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Wait gives the rounds under way a moment to end. One that is blocked is left behind.
func (r *Reader) Wait(ctx context.Context) {
	r.mu.Lock()
	rounds := r.rounds
	r.rounds = nil
	r.mu.Unlock()
	waitForAll(ctx, blocking.FileTimeout, rounds)
}
