package fleet

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

var (
	notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	wordStart      = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// exportedName returns the name that kube-state-metrics gives a label. It is a plain identifier, whatever was typed.
func exportedName(name string) model.LabelName {
	return model.LabelName("label_" + strings.ToLower(wordStart.ReplaceAllString(notInLabelName.ReplaceAllString(name, "_"), "${1}_${2}")))
}

// object names a pod, or with no pod a namespace.
type object struct{ namespace, pod model.LabelValue }

// sighting is a time in which an object had a value of a label, which is empty if it lacked the label.
type sighting struct {
	period
	value model.LabelValue
}

// label is what kube-state-metrics has said of one label in the period.
type label struct {
	name string
	// timelines has the values of each object, in order.
	timelines map[object][]sighting
}

// labelSources has the metrics, and the labels that name their objects.
var labelSources = []struct {
	metric string
	names  []string
}{
	{"kube_pod_labels", []string{"namespace", "pod"}},
	{"kube_namespace_labels", []string{"namespace"}},
}

// byObject returns a query with one row for each object and value, which objectOf reads. Without honor_labels, a scrape
// puts exported_ before the labels that name the object, and the plain ones are the exporter's own.
func byObject(promQL string, names []string, value model.LabelName) string {
	for _, name := range names {
		for _, from := range []string{name, "exported_" + name} {
			promQL = fmt.Sprintf(`label_replace(%s, "object_%s", "$1", %q, "(.+)")`, promQL, name, from)
		}
	}
	return fmt.Sprintf("group by (%s, %s) (%s)", objectLabels, value, promQL)
}

const objectLabels = "object_namespace, object_pod"

func objectOf(m model.Metric) object { return object{m["object_namespace"], m["object_pod"]} }

func readLabel(ctx context.Context, s *Server, name string, windows []period, done func()) (*label, error) {
	found, err := readEach(ctx, windows, done, func(ctx context.Context, w period) (map[object][]sighting, error) {
		return readSightings(ctx, s, exportedName(name), w)
	})
	if err != nil {
		return nil, err
	}
	l, exported := &label{name, map[object][]sighting{}}, false
	for _, inWindow := range found {
		for o, sightings := range inWindow {
			for _, next := range sightings {
				l.timelines[o], exported = extend(l.timelines[o], next), exported || next.value != ""
			}
		}
	}
	if !exported {
		return nil, fmt.Errorf("%s has no %s on kube_pod_labels or kube_namespace_labels in this period: "+
			"kube-state-metrics exports it with --metric-labels-allowlist=pods=[%[3]s],namespaces=[%[3]s]", s.name, exportedName(name), name)
	}
	return l, nil
}

// extend adds a sighting to a timeline. A value is taken to change halfway through the time in which none was seen.
func extend(timeline []sighting, next sighting) []sighting {
	if len(timeline) > 0 {
		last := &timeline[len(timeline)-1]
		if last.value == next.value {
			last.To = next.To
			return timeline
		}
		last.To = middle(last.To, next.From)
		next.From = last.To
	}
	return append(timeline, next)
}

// readSightings takes an object that has one value in the window to have it throughout, and follows the others tick by
// tick. Of two values at once the greater counts, so one counts before none.
func readSightings(ctx context.Context, s *Server, name model.LabelName, w period) (map[object][]sighting, error) {
	all, t := map[object][]sighting{}, ticksOf(w)
	for _, source := range labelSources {
		values := func(over string) string {
			return byObject(fmt.Sprintf("present_over_time(%s%s)", source.metric, over), source.names, name)
		}
		inWindow := values(fmt.Sprintf("%s @ %.3f", rangeOf(w), float64(w.To.UnixMilli())/1000))
		rows, err := s.at(ctx, inWindow, w.To)
		if err != nil {
			return nil, err
		}
		changes := false
		for _, row := range rows {
			o, value := objectOf(row.Metric), row.Metric[name]
			if known := all[o]; known != nil && known[0].value != value {
				changes, value = true, max(value, known[0].value)
			}
			all[o] = []sighting{{w, value}}
		}
		if !changes {
			continue
		}

		series, err := s.over(ctx, fmt.Sprintf("%s and on (%s) count by (%[2]s) (%s) > 1",
			values("["+millis(t.step)+"]"), objectLabels, inWindow), t)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, sightingsAtTicks(series, name, t.step))
	}
	return all, nil
}

func sightingsAtTicks(series model.Matrix, name model.LabelName, step time.Duration) map[object][]sighting {
	values := map[object]map[model.Time]model.LabelValue{}
	for _, one := range series {
		o := objectOf(one.Metric)
		if values[o] == nil {
			values[o] = map[model.Time]model.LabelValue{}
		}
		for _, point := range one.Values {
			values[o][point.Timestamp] = max(values[o][point.Timestamp], one.Metric[name])
		}
	}
	sightings := map[object][]sighting{}
	for o, byTick := range values {
		for _, at := range slices.Sorted(maps.Keys(byTick)) {
			sightings[o] = extend(sightings[o], sighting{period{From: at.Time().Add(-step), To: at.Time()}, byTick[at]})
		}
	}
	return sightings
}

// valueAt returns a pod's value at a time, or else its namespace's. The first and the last value reach out for ever.
func (l *label) valueAt(pod object, t time.Time) model.LabelValue {
	for _, o := range []object{pod, {namespace: pod.namespace}} {
		timeline := l.timelines[o]
		for len(timeline) > 1 && !timeline[0].To.After(t) {
			timeline = timeline[1:]
		}
		if len(timeline) > 0 && timeline[0].value != "" {
			return timeline[0].value
		}
	}
	return ""
}

// cutAtChanges divides a time into pieces in which none of a pod's labels changes.
func cutAtChanges(labels []*label, pod object, p period) (pieces []period) {
	cuts := []time.Time{p.To}
	for _, l := range labels {
		for _, o := range []object{pod, {namespace: pod.namespace}} {
			for i, s := range l.timelines[o] {
				if i > 0 && s.From.After(p.From) && s.From.Before(p.To) {
					cuts = append(cuts, s.From)
				}
			}
		}
	}
	slices.SortFunc(cuts, time.Time.Compare)
	for _, to := range cuts {
		pieces, p.From = append(pieces, period{From: p.From, To: to}), to
	}
	return pieces
}
