package monitor

import (
	"context"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// fakeDriver is a driver for use inside a synctest bubble. Change it only through set.
type fakeDriver struct {
	mu          sync.Mutex
	began       time.Time
	initErr     error
	countErr    error
	hang        chan struct{} // Init and Count wait for it to close
	gpus        []*fakeGPU
	inits       int
	live        int
	stuck       int
	xids        chan gpu.XID
	waitErr     error
	waits, sets int
}

type fakeGPU struct {
	driver *fakeDriver
	id     gpu.Identity
	err    error
	hang   chan struct{} // Read waits for it to close, after its error counts
	// values gives each reading at a number of seconds from the start.
	values    map[gpu.Reading]func(float64) float64
	instances []*fakeGPU
	reads     int
	delay     time.Duration // of each Read
	// buffers says how the driver buffers a reading; one that is left out has no buffer.
	buffers                map[gpu.Reading]fakeBuffer
	drains, activityDrains int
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
	d := &fakeDriver{began: time.Now(), xids: make(chan gpu.XID, 20_000)}
	for i := range count {
		d.gpus = append(d.gpus, &fakeGPU{
			driver: d,
			id:     gpu.Identity{UUID: fmt.Sprint("GPU-", i), Name: "Fake", Index: i},
			values: map[gpu.Reading]func(float64) float64{
				gpu.Temperature:  constant(50),
				gpu.ECCCorrected: constant(7),
				gpu.Energy:       func(t float64) float64 { return 1e6 + 300*t },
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

func (d *fakeDriver) GPU(index int, _ gpu.Handle) (gpu.Handle, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if index >= len(d.gpus) {
		return nil, gpu.ErrLost
	}
	return d.gpus[index], d.gpus[index].err
}

type fakeEvents struct{ *fakeDriver }

func (d *fakeDriver) Events() (gpu.Events, error) {
	d.set(func() { d.sets++ })
	return fakeEvents{d}, nil
}

func (fakeEvents) Watch(gpu.Handle) bool { return true }

func (e fakeEvents) Close() { e.set(func() { e.sets-- }) }

func (e fakeEvents) Wait(ctx context.Context, timeout time.Duration) (none gpu.Opt[gpu.XID], err error) {
	if e.set(func() { e.waits, err = e.waits+1, e.waitErr }); err != nil {
		return none, err
	}
	select {
	case xid := <-e.xids:
		return gpu.Some(xid), nil
	case <-ctx.Done():
		time.Sleep(min(timeout, gpu.LongestWait))
		return none, nil
	case <-time.After(timeout):
		return none, nil
	}
}

func (g *fakeGPU) Identity() (id gpu.Identity) {
	g.driver.set(func() { id = g.id })
	return id
}

func (g *fakeGPU) Read(want gpu.Set, out *gpu.Sheet) error {
	var delay time.Duration
	g.driver.set(func() { delay = g.delay })
	time.Sleep(delay)
	g.driver.mu.Lock()
	defer g.driver.mu.Unlock()
	g.reads++
	put := func(readings gpu.Set) {
		for r := range readings.All {
			if value := g.values[r]; value != nil && g.err == nil {
				out.Put(r, value(g.driver.now()))
			}
		}
	}
	put(want.And(gpu.SetOf(gpu.ECCCorrected)))
	g.driver.block(g.hang)
	put(want)
	return g.err
}

func (g *fakeGPU) Clients(gpu.Set, *gpu.Sheet) gpu.Clients { return gpu.Clients{} }

func (g *fakeGPU) Instances() (all []gpu.Handle, _ gpu.Fault) {
	g.driver.set(func() {
		for _, instance := range g.instances {
			all = append(all, instance)
		}
	})
	return all, gpu.NoFault
}

func (g *fakeGPU) Close() {}

func (g *fakeGPU) DrainActivity() { g.driver.set(func() { g.activityDrains++ }) }

func (g *fakeGPU) NVLinkEnds() map[int]gpu.NVLinkEnd { return nil }

func (g *fakeGPU) CgroupLimits([]string) map[string]float64 { return nil }

// Samples gives the mean over each period, newest first, whatever the cursor.
func (g *fakeGPU) Samples(of gpu.Reading, _ uint64) (samples []gpu.Sample) {
	g.driver.mu.Lock()
	defer g.driver.mu.Unlock()
	g.drains++
	b, origin := g.buffers[of], 3600e6
	if b.epoch {
		origin = float64(g.driver.began.UnixMicro())
	}
	for back := range b.capacity {
		end := (math.Floor(g.driver.now()/b.period+1e-9) - float64(back)) * b.period
		if mean := integrate(g.values[of], end-b.period, end, 10) / b.period; mean > 0 || !b.skipIdle {
			samples = append(samples, gpu.Sample{Stamp: uint64(origin + end*1e6), Value: mean})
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
	return Config{Want: gpu.Everything(), Timeout: 5 * time.Second, SampleInterval: time.Second, PressureThreshold: 0.9, RootPath: "/nonexistent"}
}

func start(t *testing.T, access *Access, cfg Config) *rig {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{Start(access, cfg, zap.New(core)), t, logs}
	t.Cleanup(func() { r.Stop(context.Background()) })
	return r
}

// after collects once d has passed.
func (r *rig) after(d time.Duration) *gpu.Snapshot {
	time.Sleep(d)
	snapshot := r.Collect(context.Background())
	require.NotNil(r.t, snapshot)
	return snapshot
}

func value(t require.TestingT, snapshot *gpu.Snapshot, device int, r gpu.Reading) float64 {
	v, ok := snapshot.Devices[device].Get(r)
	require.True(t, ok, "%s is absent", r)
	return v
}
