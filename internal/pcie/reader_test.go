//go:build unix

package pcie

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

const rootPort, upstream, downstream, gpu = "0000:15:01.0", "0000:16:00.0", "0000:17:00.0", "0000:18:00.0"

// host has a collection every 10 s.
type host struct {
	*pcietest.Tree
	reader  *Reader
	now     time.Time
	virtual bool
}

func newHost(t testing.TB, chain ...pcietest.Function) *host {
	t.Helper()
	h := &host{Tree: &pcietest.Tree{T: t, Root: t.TempDir()}, now: time.Unix(1e9, 0)}
	if h.reader = NewReader(NewSysfs(h.Root), false, zap.NewNop()); len(chain) > 0 {
		h.Add(chain...)
	}
	return h
}

func behindSwitch(t *testing.T) *host {
	t.Helper()
	return newHost(t, pcietest.Bridge(rootPort), pcietest.Bridge(upstream), pcietest.Bridge(downstream), pcietest.GPU(gpu))
}

func (h *host) collect(requests ...Request) []device.PCIePath {
	h.now = h.now.Add(10 * time.Second)
	return h.reader.Read(h.T.Context(), h.now, requests, !h.virtual)
}

func (h *host) path(address string, busy bool) device.PCIePath {
	return h.collect(Request{BusID: device.BusID(address), Busy: busy})[0]
}

func (h *host) block(address, file string) (release func()) {
	name, err := filepath.Rel(h.Root, filepath.Join(h.Dir(address), file))
	require.NoError(h.T, err)
	return (&proctest.Tree{T: h.T, Root: h.Root}).Block(name)
}

// describe gives each link as "lower-upper generation/most lanes/most", with 0 for what is absent.
func describe(path device.PCIePath) (links []string) {
	for _, l := range path {
		links = append(links, fmt.Sprintf("%s-%s %v/%v %v/%v", device.SysfsAddress(l.Lower.BusID), device.SysfsAddress(l.Upper.BusID),
			l.Generation.Value, l.MaxGeneration.Value, l.Width.Value, l.MaxWidth.Value))
	}
	return links
}

func TestFirstCollectionHasEachLinkButNotTheBusInsideASwitch(t *testing.T) {
	h := behindSwitch(t)
	h.Write(rootPort, "max_link_speed", "16.0 GT/s PCIe")
	h.SetLink(upstream, 4, 8)
	h.SetErrors(rootPort, pcietest.Correctable, "BadTLP", 12)
	path := h.path(gpu, false)
	assert.Equal(t, []string{gpu + "-" + downstream + " 5/5 16/16", upstream + "-" + rootPort + " 4/4 8/16"}, describe(path))
	assert.Equal(t, device.Some(device.AERCount{Time: h.now, Total: 12, Hardware: 12}), path[1].Upper.Errors[device.AERCorrectable])
	assert.Equal(t, device.Some(device.AERCount{Time: h.now}), path[0].Lower.Errors[device.AERFatal])
}

func TestPathInADomainOfVMDEndsAtItsOwnRootPort(t *testing.T) {
	h := newHost(t, pcietest.Function{Address: "0000:16:05.5"})
	h.AddAt(filepath.Join(h.Dir("0000:16:05.5"), "pci10000:00/10000:00:02.0"), pcietest.Bridge("10000:00:02.0"))
	h.Add(pcietest.Bridge("10000:00:02.0"), pcietest.GPU("10000:01:00.0"))
	assert.Equal(t, []string{"10000:01:00.0-10000:00:02.0 5/5 16/16"}, describe(h.path("10000:01:00.0", true)))
}

func TestVirtualMachineGivesErrorsButNoExpectation(t *testing.T) {
	for name, emulate := range map[string]func(*host){
		"the driver says so":   func(h *host) { h.virtual = true },
		"its port is QEMU's":   func(h *host) { h.Write(rootPort, "vendor", "0x1b36") },
		"its port is VMware's": func(h *host) { h.Write(rootPort, "vendor", "0x15ad") },
	} {
		h := behindSwitch(t)
		emulate(h)
		path := h.path(gpu, true)
		assert.Equal(t, []string{gpu + "-" + downstream + " 0/0 0/0", upstream + "-" + rootPort + " 0/0 0/0"}, describe(path), name)
		assert.False(t, path[0].Upper.MaxWidth.OK, name)
		assert.True(t, path[0].Lower.Errors[device.AERFatal].OK, name)
	}
}

func TestDeviceWithNoBridgeOrNoEntryHasAnEmptyPath(t *testing.T) {
	h := newHost(t, pcietest.GPU("0000:00:1e.0"))
	for _, address := range []string{"0000:00:1e.0", gpu} {
		assert.Equal(t, device.PCIePath{}, h.path(address, true), address)
	}
	h.Add(pcietest.Bridge(rootPort), pcietest.GPU(gpu))
	for range fullEvery {
		h.path(gpu, false)
	}
	assert.Len(t, h.path(gpu, false), 1, "a device that comes late is found")
}

func TestWhatCannotBeTrueIsAbsent(t *testing.T) {
	for _, c := range []struct{ address, file, content, want string }{
		{gpu, "current_link_width", "0", "0/5 0/16"},
		{gpu, "current_link_width", "63", "5/5 0/16"},
		{gpu, "current_link_speed", "Unknown", "0/5 16/16"},
		{gpu, "max_link_speed", "2.5 GT/s PCIe", "5/0 16/16"},
		{downstream, "max_link_width", "255", "5/5 16/0"},
		{downstream, "max_link_speed", strings.Repeat("8", 1<<16), "5/0 16/16"},
	} {
		h := behindSwitch(t)
		h.Write(c.address, c.file, c.content)
		assert.Equal(t, gpu+"-"+downstream+" "+c.want, describe(h.path(gpu, true))[0], "%s of %s", c.file, c.address)
	}

	h := behindSwitch(t)
	h.SetErrors(gpu, pcietest.Fatal, "DLP", 1)
	require.True(t, h.path(gpu, true)[0].Lower.Errors[device.AERFatal].OK)
	require.NoError(t, os.Remove(filepath.Join(h.Dir(gpu), string(pcietest.Fatal))))
	assert.False(t, h.path(gpu, true)[0].Lower.Errors[device.AERFatal].OK)
}

func TestSleepingDeviceIsNotWoken(t *testing.T) {
	h := behindSwitch(t)
	h.Write(gpu, "power/runtime_status", "suspended")
	for _, file := range []string{"max_link_width", "max_link_speed", "current_link_width", "current_link_speed"} {
		h.block(gpu, file) // a read would leave the path unknown, or the link above unread
	}
	assert.Equal(t, []string{gpu + "-" + downstream + " 0/0 0/0", upstream + "-" + rootPort + " 5/5 16/16"}, describe(h.path(gpu, false)))
}

func TestQuietPathIsReadSeldomAndKeepsItsTrueTime(t *testing.T) {
	h := behindSwitch(t)
	h.SetErrors(upstream, pcietest.Correctable, "RxErr", 1)
	h.path(gpu, false)
	first := h.now
	h.SetLink(upstream, 3, 16)
	h.SetErrors(gpu, pcietest.Fatal, "DLP", 1)
	for range fullEvery - 1 {
		path := h.path(gpu, false)
		assert.Equal(t, first, path[1].Time)
		assert.False(t, path[1].Load.OK)
		assert.Equal(t, device.AERCount{Time: first}, path[0].Lower.Errors[device.AERFatal].Value)
		assert.Equal(t, h.now, path[1].Lower.Errors[device.AERCorrectable].Value.Time, "a count above 0 is always read")
	}
	path := h.path(gpu, false)
	assert.Equal(t, device.Some(3.0), path[1].Generation)
	assert.Equal(t, device.AERCount{Time: h.now, Total: 1, Hardware: 1}, path[0].Lower.Errors[device.AERFatal].Value)

	h.now = h.now.Add(time.Minute)
	assert.Equal(t, h.path(gpu, false)[1].Time, h.now, "with a long interval every collection reads it")
}

func TestLinksOfABusyDeviceAreReadInEveryCollection(t *testing.T) {
	h := behindSwitch(t)
	h.path(gpu, false)
	h.SetLink(upstream, 2, 4)
	path := h.collect(Request{BusID: device.BusID(gpu), Load: 0.9, Busy: true})[0]
	assert.Equal(t, upstream+"-"+rootPort+" 2/5 4/16", describe(path)[1])
	assert.Equal(t, device.Some(0.9), path[1].Load)
	assert.Equal(t, h.now, path[1].Time)
	assert.True(t, path[0].Time.Before(h.now), "its own link was at full speed")

	h.SetLink(gpu, 1, 16)
	for range fullEvery + 1 {
		path = h.path(gpu, true)
	}
	assert.Equal(t, h.now, path[0].Time)
}

func TestBlockedFileCostsOneWaitAndOnlyWhatItWouldTell(t *testing.T) {
	t.Parallel()
	h := behindSwitch(t)
	core, logs := observer.New(zap.WarnLevel)
	h.reader.log = zap.New(core)
	release := h.block(downstream, string(pcietest.Correctable))
	assert.False(t, h.path(gpu, true).Known())

	for _, reader := range []*Reader{h.reader, NewReader(h.reader.sysfs, false, zap.New(core))} { // the second is after a reload
		h.reader = reader
		path := h.path(gpu, true)
		assert.Equal(t, []string{gpu + "-" + downstream + " 5/5 16/16", upstream + "-" + rootPort + " 5/5 16/16"}, describe(path))
		assert.False(t, path[0].Upper.Errors[device.AERCorrectable].OK)
		assert.True(t, path[0].Upper.Errors[device.AERFatal].OK)
	}
	assert.Equal(t, 1, logs.Len())

	release()
	assert.Eventually(t, func() bool { return h.path(gpu, true)[0].Upper.Errors[device.AERCorrectable].OK }, 10*time.Second, time.Millisecond)
}

func TestHungSysfsGivesNoOldReadingsAndTakesFewThreads(t *testing.T) {
	t.Parallel()
	h := behindSwitch(t)
	h.path(gpu, true)
	for _, address := range []string{gpu, downstream} {
		for _, file := range errorFiles {
			h.block(address, file)
		}
	}
	for range 3 * fullEvery {
		h.path(gpu, true)
	}
	path := h.path(gpu, true)
	assert.False(t, path[1].Width.OK || path[1].Load.OK || path[1].Upper.Errors[device.AERFatal].OK)
	for i := range h.reader.sysfs.slots {
		assert.True(t, h.reader.sysfs.slots[i].runner.Stuck())
	}
}

func TestStopDoesNotWaitForABlockedFile(t *testing.T) {
	h := behindSwitch(t)
	h.block(gpu, string(pcietest.Correctable))
	core, logs := observer.New(zap.WarnLevel)
	ctx, stop := context.WithCancel(t.Context())
	time.AfterFunc(time.Millisecond, stop)
	paths := NewReader(h.reader.sysfs, false, zap.New(core)).Read(ctx, h.now, []Request{{BusID: device.BusID(gpu)}}, true)
	assert.False(t, paths[0].Known())
	assert.Zero(t, logs.Len(), "it would have warned at its timeout")
}

// BenchmarkCollection is the mean cost of a collection, with eight GPUs and nine adapters behind switches.
func BenchmarkCollection(b *testing.B) {
	for _, c := range []struct {
		name                    string
		busy, errors, everyLink bool
	}{{name: "idle"}, {name: "busy", busy: true}, {"busy with errors at every device", true, true, false}, {"every link", true, false, true}} {
		b.Run(c.name, func(b *testing.B) {
			h := newHost(b)
			h.reader.everyLink = c.everyLink
			node := pcietest.H100Node(b, h.Root)
			var requests []Request
			for _, address := range append(node.GPUs, node.Adapters...) {
				requests = append(requests, Request{BusID: device.BusID(address), Busy: c.busy})
				if c.errors {
					h.SetErrors(address, pcietest.Correctable, "RxErr", 3)
				}
			}
			require.Len(b, h.collect(requests...)[16], 2)
			began := cpuTime(b)
			for b.Loop() {
				h.collect(requests...)
			}
			b.ReportMetric((cpuTime(b)-began).Seconds()*1e3/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
