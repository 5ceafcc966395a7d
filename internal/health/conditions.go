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
	// dev has the readings that came, before their counters are turned into totals.
	dev *device.Device
	// failure says why the GPU as a whole did not answer.
	failure error
	node    *node
	record  *record
	// joiningSince is where the fabric's check keeps the time since which the GPU has been joining.
	joiningSince *device.Opt[time.Time]
}

// conditions follows which conditions hold on one GPU.
type conditions struct {
	// holding has those that hold, by name, and inARow counts the collections in a row that have shown each.
	holding [device.NumConditions]device.Opt[device.Condition]
	inARow  [device.NumConditions]int
	// raised has every condition that has ever held, once for each action.
	raised []device.Condition
	// observed is true once there has been an answer or a definite failure, without which there is no verdict of ok.
	observed     bool
	joiningSince device.Opt[time.Time]
}

// observe applies every rule to one collection.
func (c *conditions) observe(o *observation) {
	o.joiningSince = &c.joiningSince
	c.observed = c.observed || !o.timedOut()
	if o.failure == nil {
		o.record.noteAnswer(o.dev)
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
		return
	case absent:
		c.inARow[name] = 0
	case present, certain:
		c.inARow[name]++
	}
	c.holding[name] = device.Opt[device.Condition]{
		OK: found.outcome == certain || c.inARow[name] >= max(rule.inARow, 1),
		Value: device.Condition{
			Name:   name,
			State:  cmp.Or(found.state, rule.state),
			Action: cmp.Or(found.action, rule.action),
			Detail: cmp.Or(found.detail, rule.detail),
		},
	}
}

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
	return device.Opt[device.Verdict]{Value: v, OK: c.observed || len(v.Holding) > 0}
}

// like matches the conditions that are exported as the same series.
func like(a device.Condition) func(device.Condition) bool {
	return func(b device.Condition) bool { return a.Name == b.Name && a.Action == b.Action }
}
