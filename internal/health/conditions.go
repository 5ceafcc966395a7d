package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// observation is one collection's evidence about one GPU or one network port.
type observation struct {
	now time.Time
	// dev has the readings that came from a GPU. For a port it is nil, as are node and record, and port is set.
	dev  *device.Device
	port *device.Port
	// failure says why the GPU as a whole did not answer. missed is true if its answer is late and it has stalled again.
	failure error
	missed  bool
	node    *node
	record  *record
	memo    *memo
	// held is the condition of the rule that is being checked, if it holds.
	held device.Opt[device.Condition]
	// fabricManager is what the collection shows of that daemon.
	fabricManager daemonFinding
	// ignored is set for the checks of latchRules.
	ignored *device.Ignored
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

	memory memoryMemo
	pcie   pcieMemo
	nvlink nvlinkMemo
	port   portMemo
}

// conditions follows which conditions hold on one GPU or port.
type conditions struct {
	// holding has those that hold, by name. inARow counts the collections in a row that have shown each, and lastShown
	// has the time of the last.
	holding   [device.NumConditions]device.Opt[device.Condition]
	inARow    [device.NumConditions]int
	lastShown [device.NumConditions]time.Time
	// since has the time at which each was raised, and quietSince that from which one that is held has not been shown.
	since, quietSince [device.NumConditions]time.Time
	// ended has the time at which each last cleared. relapsed is true for one that is held for having come back soon after.
	ended    [device.NumConditions]time.Time
	relapsed [device.NumConditions]bool
	// raised has every condition that has ever held, once for each action.
	raised []device.Condition
	// answered is true once the GPU has, without which there is no verdict of ok.
	answered bool
	memo     memo
}

// observe applies every rule to one collection.
func (c *conditions) observe(o *observation) {
	o.memo = &c.memo
	c.answered = c.answered || o.failure == nil
	of := ofGPU
	if o.port != nil {
		of = ofPort
	} else if o.failure == nil {
		o.record.noteAnswer(o.now, o.dev, o.node.vendor)
	}
	for name := range device.NumConditions {
		if _, isLatch := latchRules[name]; !isLatch && rules[name].check != nil && rules[name].of.includes(of) {
			c.apply(name, o)
		}
	}
}

func (c *conditions) apply(name device.ConditionName, o *observation) {
	rule := &rules[name]
	o.held = c.holding[name]
	found := rule.check(o)
	// A reset, if that is enough, ends what was shown before it. That matters where a reading has gone for good, as in
	// MIG mode, and for a condition that is held.
	cured := o.dev != nil && curedByReset(c.holding[name].Value.Action) && o.dev.ResetConfirmed.After(c.lastShown[name])
	switch found.outcome {
	case noEvidence:
		if cured && !found.outlastsReset {
			c.holding[name].OK, c.inARow[name] = false, 0
		}
	case absent:
		if c.inARow[name] = 0; c.quietSince[name].IsZero() {
			c.quietSince[name] = o.now
		}
		hold := rule.holdsFor
		if c.relapsed[name] {
			hold = relapseHold
		}
		if c.holding[name].OK && (cured || o.now.Sub(c.quietSince[name]) >= hold) {
			c.holding[name].OK, c.ended[name] = false, o.now
		}
	case present, certain:
		c.inARow[name]++
		c.lastShown[name], c.quietSince[name] = o.now, time.Time{}
		// One that holds already, as after a restart, need not wait for its threshold again.
		if c.holding[name].OK || found.outcome == certain || c.inARow[name] >= rule.inARow {
			if !c.holding[name].OK {
				c.since[name], c.relapsed[name] = o.now, rule.holdsRelapse && o.now.Sub(c.ended[name]) < relapseHold
			}
			c.holding[name] = device.Some(rule.condition(name, &found))
		}
	}
}

func (r *rule) condition(name device.ConditionName, found *finding) device.Condition {
	action := cmp.Or(found.action, r.action)
	return device.Condition{
		Name: name, State: cmp.Or(found.state, r.state), Action: action, Detail: cmp.Or(found.detail, r.detail),
		Drains: r.drains && action != device.ActionWatch && !found.manyNodes,
	}
}

// forget ends every condition. One whose evidence is still there is raised again.
func (c *conditions) forget() { *c = conditions{raised: c.raised, answered: c.answered} }

// verdict is absent until there is something to go by. record is nil for a port.
func (c *conditions) verdict(record *record, ignored *device.Ignored) device.Opt[device.Verdict] {
	if record != nil {
		for name := range latchRules {
			c.apply(name, &observation{record: record, ignored: ignored})
		}
	}
	var v device.Verdict
	for _, holding := range c.holding {
		if condition, holds := holding.Get(); holds && !ignored.Has(condition.Name) {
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
