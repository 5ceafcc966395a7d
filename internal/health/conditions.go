package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// observation is one collection's evidence about one GPU.
type observation struct {
	now time.Time
	// dev has the readings that came.
	dev *device.Device
	// failure says why the GPU as a whole did not answer. missed is true if its answer is late and it has stalled again.
	failure error
	missed  bool
	node    *node
	record  *record
	memo    *memo
}

// memo is what the checks keep from one collection to the next.
type memo struct {
	// joiningSince is when the GPU began to join its fabric, while it has not joined.
	joiningSince device.Opt[time.Time]
	// outages has a bit for each of the last collections, which is set if the GPU stopped answering in it.
	outages uint32
	// silent is true if the last collection had no answer, and stuck from the second with a stuck call until an answer.
	silent, stuck bool
	// indirectRecovery is true while the driver's request for recovery comes from an error or a line, and not from its reading.
	indirectRecovery bool
}

// conditions follows which conditions hold on one GPU.
type conditions struct {
	// holding has those that hold, by name. inARow counts the collections in a row that have shown each, and lastShown
	// has the time of the last.
	holding   [device.NumConditions]device.Opt[device.Condition]
	inARow    [device.NumConditions]int
	lastShown [device.NumConditions]time.Time
	// raised has every condition that has ever held, once for each action.
	raised []device.Condition
	// answered is true once the GPU has, without which there is no verdict of ok.
	answered bool
	memo     memo
}

// observe applies every rule to one collection.
func (c *conditions) observe(o *observation) {
	o.memo = &c.memo
	if o.failure == nil {
		c.answered = true
		o.record.noteAnswer(o.now, o.dev, o.node.vendor)
	}
	for name := range device.NumConditions {
		c.apply(name, o)
	}
}

func (c *conditions) apply(name device.ConditionName, o *observation) {
	rule := &rules[name]
	found := rule.check(o)
	switch found.outcome {
	case noEvidence:
		// A reading can go for good, as in MIG mode. Then only a reset, if that is enough, ends what it showed.
		if curedByReset(c.holding[name].Value.Action) && o.dev.ResetConfirmed.After(c.lastShown[name]) {
			c.holding[name].OK, c.inARow[name] = false, 0
		}
		return
	case absent:
		c.inARow[name] = 0
	case present, certain:
		c.inARow[name]++
		c.lastShown[name] = o.now
	}
	condition := device.Condition{
		Name:   name,
		State:  cmp.Or(found.state, rule.state),
		Action: cmp.Or(found.action, rule.action),
		Detail: cmp.Or(found.detail, rule.detail),
	}
	// One that holds already, as after a restart, need not wait for its threshold again.
	continues := found.outcome == present && c.holding[name] == device.Some(condition)
	c.holding[name] = device.Opt[device.Condition]{
		Value: condition, OK: found.outcome == certain || continues || c.inARow[name] >= max(rule.inARow, 1),
	}
}

// forget ends every condition. One whose evidence is still there is raised again.
func (c *conditions) forget() { *c = conditions{raised: c.raised, answered: c.answered} }

// verdict is absent until there is something to go by.
func (c *conditions) verdict(record *record) device.Opt[device.Verdict] {
	c.apply(device.ConditionFatalXID, &observation{record: record}) // XIDs come between collections too
	var v device.Verdict
	for _, holding := range c.holding {
		if condition, holds := holding.Get(); holds {
			v.State, v.Action = max(v.State, condition.State), max(v.Action, condition.Action)
			v.Holding = append(v.Holding, condition)
			if !slices.ContainsFunc(c.raised, like(condition)) {
				c.raised = append(c.raised, condition)
			}
		}
	}
	for _, condition := range c.raised {
		if !slices.ContainsFunc(v.Holding, like(condition)) {
			v.Cleared = append(v.Cleared, condition)
		}
	}
	return device.Opt[device.Verdict]{Value: v, OK: c.answered || len(v.Holding) > 0}
}

// like matches the conditions that are exported as the same series.
func like(a device.Condition) func(device.Condition) bool {
	return func(b device.Condition) bool { return a.Name == b.Name && a.Action == b.Action }
}
