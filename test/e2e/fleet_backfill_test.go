//go:build deploy

package e2e

import (
	"bytes"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
)

// A pastFleet is made-up history, which is written to a Prometheus as if it had been scraped. Times are seconds from start.
type pastFleet struct {
	start            time.Time
	length, interval int
	gpus             []*pastGPU
	// objects is what kube-state-metrics has said.
	objects []pastObject
}

// A stretch is the time from one second up to another.
type stretch struct{ from, to int }

func (s stretch) has(at int) bool { return at >= s.from && at < s.to }

func (s stretch) within(other stretch) stretch {
	from := max(s.from, other.from)
	return stretch{from, max(from, min(s.to, other.to))}
}

func (s stretch) seconds() float64 { return float64(s.to - s.from) }

type seriesLabels map[string]string

func (l seriesLabels) with(more seriesLabels) seriesLabels {
	all := maps.Clone(l)
	maps.Copy(all, more)
	return all
}

type pastGPU struct {
	host, id, model string
	// jobs has the scrape jobs that read it.
	jobs []string
	// lives has the times between which its counters do not begin again, and outage one with no samples.
	lives   []stretch
	outage  stretch
	holders []*pastHolder
}

// pastIdleWatts is drawn by the part of a GPU that nobody holds, and billWatts by the rest.
const pastIdleWatts = 100

type pastHolder struct {
	stretch
	labels seriesLabels
	// early stands for labels in the first minute, if it is set.
	early seriesLabels
	// mig is the id of its MIG device, if it has one.
	mig string
	// busy is a fraction of its share. It is not measured in unmeasured, which lasts to the holder's end.
	share, busy float64
	unmeasured  stretch
	// stalled is a fraction of its share too. It and the activity are counted from profiled.from to the holder's end.
	stalled  float64
	profiled stretch
}

// pastActivity has the parts of the activity, as fractions of the busy time.
var pastActivity = map[string]float64{"sm": 0.9, "tensor": 0.5, "flop": 0.4}

func (h *pastHolder) profiledIn(s stretch) float64 { return h.heldIn(s.within(h.profiled)) }

func (h *pastHolder) heldIn(s stretch) float64 { return h.share * h.within(s).seconds() }

func (h *pastHolder) measuredIn(s stretch) float64 {
	return h.heldIn(s) - h.heldIn(s.within(h.unmeasured))
}

func unheldIn(s stretch, holders []*pastHolder) float64 {
	seconds := s.seconds()
	for _, h := range holders {
		seconds -= h.heldIn(s)
	}
	return seconds
}

type pastObject struct {
	stretch
	metric string
	labels seriesLabels
}

// backfill returns a Prometheus with the fleet's samples.
func (f *pastFleet) backfill(t testing.TB, flags ...string) *prometheus {
	t.Helper()
	p := startPrometheus(t, "", append(flags, "--web.enable-remote-write-receiver")...)
	// Prometheus refuses samples that are an hour older than its newest.
	const step = 50 * 60
	for from := 0; from < f.length; from += step {
		w := &remoteWrite{fleet: f, stretch: stretch{from, min(from+step, f.length)}}
		for _, gpu := range f.gpus {
			for _, job := range gpu.jobs {
				w.addGPU(gpu, seriesLabels{"job": job, "instance": gpu.host + ":9464", "host_name": gpu.host, "hw_id": gpu.id})
			}
			if len(w.request) > 4<<20 {
				w.send(p)
			}
		}
		for _, o := range f.objects {
			w.add(o.metric, o.labels, o.stretch, stretch{}, func(int) float64 { return 1 })
		}
		w.send(p)
	}
	return p
}

// A remoteWrite is a request of Prometheus's remote write 1.0, with the samples of one stretch.
type remoteWrite struct {
	stretch
	fleet           *pastFleet
	request, series []byte
}

func (w *remoteWrite) addGPU(gpu *pastGPU, target seriesLabels) {
	const lingers = 120 // A counter stays for this long after its workload.
	add := func(metric string, labels seriesLabels, shown stretch, value func(at int) float64) {
		w.add(metric, target.with(labels), shown, gpu.outage, value)
	}
	since := func(at int) seriesLabels {
		return seriesLabels{"nvidia_gpu_workload_since": w.fleet.time(at).Format("2006-01-02T15:04:05.000Z07:00")}
	}
	one := func(int) float64 { return 1 }
	holders := slices.DeleteFunc(slices.Clone(gpu.holders), func(h *pastHolder) bool { return h.from >= w.to || h.to+lingers <= w.from })
	for _, life := range gpu.lives {
		add("nvidia_gpu_info", seriesLabels{"hw_model": gpu.model}, life, one)
		before := unheldIn(life.within(stretch{life.from, w.from}), gpu.holders)
		unheld := func(at int) float64 { return before + unheldIn(life.within(stretch{w.from, at}), holders) }
		add(unallocatedSeconds, since(life.from), life, unheld)
		add(joules, since(life.from).with(seriesLabels{"nvidia_gpu_workload_kind": "unattributed", "nvidia_gpu_workload_id": "unattributed"}),
			life, func(at int) float64 { return pastIdleWatts * unheld(at) })

		for _, h := range holders {
			if h.within(life).seconds() == 0 {
				continue
			}
			shown := life.within(stretch{h.from, h.to + lingers})
			counter := since(shown.from)
			if h.mig != "" {
				counter["hw_id"] = h.mig
				add("nvidia_gpu_info", seriesLabels{"hw_id": h.mig, "hw_parent": gpu.id}, shown, one)
			}
			counters := func(labels seriesLabels, shown stretch) {
				labels = counter.with(labels)
				add(gpuSeconds, labels, shown, func(at int) float64 { return h.heldIn(stretch{life.from, at}) })
				add(joules, labels, shown, func(at int) float64 { return billWatts * h.heldIn(stretch{life.from, at}) })
				progress := func(metric, part string, fraction float64) {
					add(metric, labels.with(seriesLabels{"nvidia_gpu_workload_activity": part}), shown.within(h.profiled),
						func(at int) float64 { return fraction * h.profiledIn(stretch{life.from, at}) })
				}
				progress("nvidia_gpu_workload_stalled_time_seconds_total", "", h.stalled)
				progress("nvidia_gpu_workload_activity_time_seconds_total", "measured", 1)
				for part, fraction := range pastActivity {
					progress("nvidia_gpu_workload_activity_time_seconds_total", part, fraction*h.busy)
				}
				if h.unmeasured.seconds() > 0 {
					shown = shown.within(stretch{shown.from, h.unmeasured.from})
				}
				add(busySeconds, labels, shown, func(at int) float64 { return h.busy * h.measuredIn(stretch{life.from, at}) })
			}
			if h.early != nil {
				counters(h.early, shown.within(stretch{h.from, h.from + 60}))
				shown = shown.within(stretch{h.from + 60, shown.to})
			}
			counters(h.labels, shown)
		}
	}
}

// add adds the scrapes of a series that fall in the request's stretch.
func (w *remoteWrite) add(metric string, labels seriesLabels, shown, outage stretch, value func(at int) float64) {
	if shown = shown.within(w.stretch); shown.seconds() == 0 {
		return
	}
	field := func(to []byte, number protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(to, number, protowire.BytesType), content)
	}
	labels, w.series = labels.with(seriesLabels{"__name__": metric}), w.series[:0]
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		w.series = field(w.series, 1, field(field(nil, 1, []byte(name)), 2, []byte(labels[name])))
	}
	const phase = 7 // of the scrapes in their interval
	interval, sample := w.fleet.interval, make([]byte, 0, 20)
	for at := shown.from/interval*interval + phase; at < shown.to; at += interval {
		if shown.has(at) && !outage.has(at) {
			sample = protowire.AppendFixed64(protowire.AppendTag(sample[:0], 1, protowire.Fixed64Type), math.Float64bits(value(at)))
			sample = protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(w.fleet.time(at).UnixMilli()))
			w.series = field(w.series, 2, sample)
		}
	}
	w.request = field(w.request, 1, w.series)
}

func (w *remoteWrite) send(p *prometheus) {
	response, err := http.Post(p.url+"/api/v1/write", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, w.request)))
	require.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	refusal, _ := io.ReadAll(response.Body) // It only explains the status.
	require.Equal(p.t, http.StatusNoContent, response.StatusCode, "%s", refusal)
	w.request = w.request[:0]
}

func (f *pastFleet) time(at int) time.Time { return f.start.Add(time.Duration(at) * time.Second) }
