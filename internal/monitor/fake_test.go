package monitor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// fakeDriver is a driver for use inside a synctest bubble. Change it only through set.
type fakeDriver struct {
	nvml.Vendor
	mu          sync.Mutex
	began       time.Time
	initErr     error
	countErr    error
	hang        chan struct{} // Init and Count wait for it to close
	gpus        []*fakeGPU
	inits       int
	live        int
	stuck       int
	xids        chan device.GPUXID
	waitErr     error
	waits, sets int
	// callTime is how long each of the calls of a Read takes. If lock is set, they take it in turn.
	callTime time.Duration
	lock     chan struct{}
	progress map[int]uint64
}

type fakeGPU struct {
	driver *fakeDriver
	id     device.Identity
	key    device.Key // as given to Watch
	err    error
	hang   chan struct{} // Read waits for it to close, after its error counts
	// values gives each reading at a number of seconds from the start.
	values    map[device.Reading]func(float64) float64
	instances []*fakeGPU
	reads     int
	delay     time.Duration // of each Read
	// buffers says how the driver buffers a reading; one that is left out has no buffer.
	buffers                map[device.Reading]fakeBuffer
	drains, activityDrains int
	// lockingCalls counts those that take the real driver's lock.
	lockingCalls int
	linksUp      []float64
	linkEnds     map[int]device.NVLinkEnd
	clients      []device.Usage
}

type fakeBuffer struct {
	period   float64
	capacity int
	epoch    bool
	// skipIdle leaves out the samples with no work.
	skipIdle bool
}

func constant(v float64) func(float64) float64 { return func(float64) float64 { return v } }

func newFake(count int) *fakeDriver {
	d := &fakeDriver{began: time.Now(), xids: make(chan device.GPUXID, 20_000), progress: map[int]uint64{}}
	for i := range count {
		d.gpus = append(d.gpus, &fakeGPU{
			driver: d,
			id:     device.Identity{UUID: fmt.Sprint("GPU-", i), Name: "Fake", Index: i},
			values: map[device.Reading]func(float64) float64{
				device.Temperature:  constant(50),
				device.ECCCorrected: constant(7),
				device.Energy:       func(t float64) float64 { return 1e6 + 300*t },
			},
		})
	}
	return d
}

func (d *fakeDriver) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// reset makes the energy counter of the GPU at an index start again.
func (d *fakeDriver) reset(index int) {
	d.set(func() {
		at := d.now()
		d.gpus[index].values[device.Energy] = func(t float64) float64 { return 300 * (t - at) }
	})
}

func (d *fakeDriver) now() float64 { return time.Since(d.began).Seconds() }

// block is called with the lock held.
func (d *fakeDriver) block(hang chan struct{}) {
	if hang != nil {
		d.stuck++
		d.mu.Unlock()
		<-hang
		d.mu.Lock()
		d.stuck--
	}
}

func (d *fakeDriver) Init() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inits++
	d.block(d.hang)
	if d.initErr == nil {
		d.live++
	}
	return d.initErr
}

func (d *fakeDriver) Shutdown() { d.set(func() { d.live-- }) }

func (d *fakeDriver) Count() (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.block(d.hang)
	return len(d.gpus), d.countErr
}

func (d *fakeDriver) GPU(index int, _ device.Handle) (device.Handle, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.progress[index]++
	if index >= len(d.gpus) {
		return nil, device.ErrLost
	}
	return d.gpus[index], d.gpus[index].err
}

func (d *fakeDriver) Progress(index int) (calls uint64) {
	d.set(func() { calls = d.progress[index] })
	return calls
}

type fakeEvents struct{ *fakeDriver }

func (d *fakeDriver) Events() (device.Events, error) {
	d.set(func() { d.sets++ })
	return fakeEvents{d}, nil
}

func (e fakeEvents) Watch(handle device.Handle, key device.Key) bool {
	e.set(func() { handle.(*fakeGPU).key = key })
	return true
}

// send queues an XID for the GPU at an index, which must be watched.
func (d *fakeDriver) send(index int, xid device.XID) {
	var key device.Key
	d.set(func() { key = d.gpus[index].key })
	d.xids <- device.GPUXID{GPU: key, XID: xid}
}

func (e fakeEvents) Close() { e.set(func() { e.sets-- }) }

func (e fakeEvents) Wait(ctx context.Context, timeout time.Duration) (none device.Opt[device.GPUXID], err error) {
	if e.set(func() { e.waits, err = e.waits+1, e.waitErr }); err != nil {
		return none, err
	}
	select {
	case xid := <-e.xids:
		return device.Some(xid), nil
	case <-ctx.Done():
		time.Sleep(min(timeout, device.LongestWait))
		return none, nil
	case <-time.After(timeout):
		return none, nil
	}
}

func (g *fakeGPU) Identity() (id device.Identity) {
	g.driver.set(func() { id = g.id })
	return id
}

func (g *fakeGPU) Read(want device.Set, out *device.ResultWriter) error {
	var delay time.Duration
	g.driver.set(func() { delay = g.delay })
	time.Sleep(delay)
	g.makeCalls(want)
	g.driver.mu.Lock()
	defer g.driver.mu.Unlock()
	g.reads++
	put := func(readings device.Set) {
		for r := range readings.All {
			if value := g.values[r]; value != nil && g.err == nil {
				out.Put(r, value(g.driver.now()))
			}
		}
	}
	put(want.And(device.SetOf(device.ECCCorrected)))
	g.driver.progress[g.id.Index]++
	g.driver.block(g.hang)
	g.driver.progress[g.id.Index] += 30
	put(want)
	for link, up := range g.linksUp {
		if want.Has(device.NVLinkUp) {
			out.PutAt(device.NVLinkUp, link, up)
		}
	}
	return g.err
}

// makeCalls takes the time of as many driver calls as a real collection or sample makes.
func (g *fakeGPU) makeCalls(want device.Set) {
	calls, d := 4, g.driver
	if want.Has(device.Energy) {
		calls = 35
	}
	for range calls {
		var each time.Duration
		if d.set(func() { each = d.callTime }); each == 0 {
			return
		}
		if d.lock != nil {
			d.lock <- struct{}{}
		}
		if time.Sleep(each); d.lock != nil {
			<-d.lock
		}
		d.set(func() { d.progress[g.id.Index]++ })
	}
}

func (g *fakeGPU) Clients(want device.Set, out *device.ResultWriter, giveUp func() bool) (clients device.Clients) {
	if want.Has(device.ProcessCount) && !giveUp() {
		g.driver.set(func() { g.lockingCalls, clients.List = g.lockingCalls+1, slices.Clone(g.clients) })
		out.Put(device.ProcessCount, float64(len(clients.List)))
	}
	return clients
}

func (g *fakeGPU) Instances() (all []device.Handle, _ device.Fault) {
	g.driver.set(func() {
		for _, instance := range g.instances {
			all = append(all, instance)
		}
	})
	return all, device.NoFault
}

func (g *fakeGPU) Close() {}

func (g *fakeGPU) Board() device.BoardInfo { return device.BoardInfo{} }

func (g *fakeGPU) DrainActivity() { g.driver.set(func() { g.activityDrains++; g.lockingCalls++ }) }

func (g *fakeGPU) NVLinkEnds() map[int]device.NVLinkEnd { return g.linkEnds }

func (g *fakeGPU) CgroupLimits([]string) map[string]float64 { return nil }

// Samples gives the mean over each period, newest first, whatever the cursor.
func (g *fakeGPU) Samples(of device.Reading, _ uint64) (samples []device.Sample) {
	g.driver.mu.Lock()
	defer g.driver.mu.Unlock()
	if g.drains++; of != device.Power {
		g.lockingCalls++
	}
	b, origin := g.buffers[of], 3600e6
	if b.epoch {
		origin = float64(g.driver.began.UnixMicro())
	}
	for back := range b.capacity {
		end := (math.Floor(g.driver.now()/b.period+1e-9) - float64(back)) * b.period
		if mean := integrate(g.values[of], end-b.period, end, 10) / b.period; mean > 0 || !b.skipIdle {
			samples = append(samples, device.Sample{Stamp: uint64(origin + end*1e6), Value: mean})
		}
	}
	return samples
}

func integrate(f func(float64) float64, from, to float64, steps int) (sum float64) {
	for i := range steps {
		sum += f(from + (to-from)*(float64(i)+0.5)/float64(steps))
	}
	return sum * (to - from) / float64(steps)
}

// rig is a monitor on a fake driver.
type rig struct {
	*Monitor
	t    *testing.T
	logs *observer.ObservedLogs
}

func testConfig() Config {
	return Config{Want: device.Everything(), Timeout: 5 * time.Second, SampleInterval: time.Second, PressureThreshold: 0.9, RootPath: "/nonexistent"}
}

func start(t *testing.T, shared *Shared, cfg Config) *rig {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{Start(shared, cfg, zap.New(core)), t, logs}
	t.Cleanup(func() { r.Stop(context.Background()) })
	return r
}

// after collects once d has passed.
func (r *rig) after(d time.Duration) *device.Snapshot {
	time.Sleep(d)
	snapshot := r.Collect(context.Background())
	require.NotNil(r.t, snapshot)
	return snapshot
}

func value(t require.TestingT, snapshot *device.Snapshot, dev int, r device.Reading) float64 {
	v, ok := snapshot.Devices[dev].Get(r)
	require.True(t, ok, "%s is absent", r)
	return v
}
