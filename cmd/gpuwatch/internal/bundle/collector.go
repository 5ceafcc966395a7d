package bundle

import (
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// Verdicts is what one receiver said last. After a reboot that can be all that is left of a fault.
type Verdicts struct {
	Receiver  string    `json:"receiver"`
	Collected time.Time `json:"collected"`
	ThisBoot  bool      `json:"this_boot"`
	Stopped   bool      `json:"stopped"`
	*state.Verdicts
}

// ReadVerdicts returns those of the receivers that it can read, and an error for the others.
func ReadVerdicts(receivers []*state.Receiver, now state.Clock) (all []Verdicts, errs error) {
	for _, receiver := range receivers {
		v, err := receiver.Verdicts()
		if errs = errors.Join(errs, err); v != nil {
			all = append(all, Verdicts{receiver.Name, v.Collected.UTC(), v.BootID == now.BootID, collector.HasStopped(v, now), v})
		}
	}
	return all, errs
}

const noCollector = "no Collector has kept state in the state directory"

// AddVerdicts adds what ReadVerdicts has returned.
func (b *Bundle) AddVerdicts(all []Verdicts, err error) {
	if b.verdicts = all; err != nil {
		b.Lacks("the Collector's verdicts", whyUnread(err), err)
	} else if len(all) == 0 {
		b.Lacks("the Collector's verdicts", noCollector, nil)
	}
	for _, v := range all {
		for _, verdict := range collector.Identities(v.Verdicts) {
			verdict.Conditions = b.conditions(verdict.Conditions)
		}
		if v.Stopped {
			b.Lacks("verdicts and history after "+v.Collected.Format(time.RFC3339), "receiver "+v.Receiver+" has not collected since", nil)
		}
	}
}

// AddHistory adds the events and the samples of a history, which is nil if it could not be read at all.
func (b *Bundle) AddHistory(h *past.History, err error) {
	const what = "the history and the samples"
	hasAny := h != nil && len(h.Receivers) > 0
	if err != nil {
		b.Lacks(what, whyUnread(err), err)
	} else if !hasAny {
		b.Lacks(what, noCollector, nil)
	}
	if !hasAny {
		return
	}
	if len(h.Skipped) > 0 {
		b.Lacks("a part of the history", "some of its files are damaged or cannot be read", errors.Join(h.Skipped...))
	}
	b.history = h
	for i := range h.Events {
		h.Events[i].Event = b.event(h.Events[i].Event)
	}
}

func whyUnread(err error) string {
	if errors.Is(err, fs.ErrPermission) {
		return onlyRoot
	}
	return "the state directory cannot be read"
}

func (b *Bundle) writeSamples(w io.Writer) error {
	samples := past.History{Samples: b.history.Samples, Query: &past.Query{Kinds: []past.Kind{past.Samples}}}
	return samples.WriteCSV(w)
}
