package monitor

import (
	"context"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// answer is what one GPU gave by the deadline.
type answer struct {
	id      device.Identity
	devices []device.Device
	err     error
	// partial has the readings of a GPU that then failed.
	partial device.Result
	heard   bool
	// vanished is true for a GPU that the driver no longer lists.
	vanished bool
}

var unresponsive = linkState{status: device.DriverStatus{State: device.DriverUnresponsive, Cause: device.ErrUnresponsive.Error()}}

// gather begins again if the connection ends under it, which says nothing about the GPUs.
func (m *Monitor) gather(deadline context.Context, r device.Request) (linkState, []answer) {
	for deadline.Err() == nil {
		if state, answers := m.gatherOnce(deadline, r); !state.ended {
			return state, withoutMoved(answers)
		}
	}
	return unresponsive, nil
}

// gatherOnce asks the workers and the link side by side, so that neither can hold up the other.
func (m *Monitor) gatherOnce(deadline context.Context, r device.Request) (state linkState, answers []answer) {
	surveys := map[*worker]*survey{}
	ask := func(workers []*worker) {
		for _, w := range workers {
			if _, asked := surveys[w]; !asked {
				surveys[w] = w.ask(r)
			}
		}
	}
	ask(m.link.current().workers)
	refreshed := m.link.refresh()
	fresh := refreshed != nil && blocking.Wait(deadline, refreshed)
	state = m.link.current()
	workers := state.workers
	if fresh {
		ask(workers)
	} else if state = unresponsive; len(workers) == 0 {
		// After a reload, the calls that are stuck are the last monitor's.
		for _, id := range m.access.stuck() {
			answers = append(answers, answer{id: id, err: device.ErrUnresponsive})
		}
	}

	for _, w := range workers {
		a, s := answer{err: device.ErrUnresponsive}, surveys[w]
		if s != nil {
			select {
			case <-s.done:
			case <-w.stopped:
			case <-deadline.Done():
			}
			if blocking.Closed(s.done) {
				a.devices, a.heard, a.err = s.devices, s.heard, s.err
			}
			if a.err != nil {
				a.partial = s.sheet.Result()
			}
		}
		if a.err != nil && blocking.Closed(w.stopped) && fresh {
			return linkState{ended: true}, nil
		}
		a.id = m.access.identity(w.slot)
		answers = append(answers, a)
	}
	return state, answers
}

// withoutMoved keeps a failing index from standing for a GPU that is now at another.
func withoutMoved(answers []answer) []answer {
	for i, a := range answers {
		if a.err != nil && a.id.UUID != "" && slices.ContainsFunc(answers, func(b answer) bool {
			return b.id.UUID == a.id.UUID && (b.err == nil || b.id.Index < a.id.Index)
		}) {
			answers[i].id = device.Identity{Index: a.id.Index}
		}
	}
	return answers
}
