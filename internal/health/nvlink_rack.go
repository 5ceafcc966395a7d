package health

import "time"

// rackSettling is how long after a fault of the whole rack a GPU's links may still be coming back.
const rackSettling = 5 * time.Minute

// rackBlame tells a fault of one GPU's links from one of the switches that a rack's nodes share. A switch that reboots
// strikes every GPU, though not at the same instant.
type rackBlame struct {
	sharedAt time.Time
	// wasWell is true if the last collection showed no fault.
	wasWell bool
	// undecided is a new finding, which waits for the next collection: the other GPUs may have been read a moment before
	// the fault struck.
	undecided finding
}

// assign says whose fault a finding is. shared is true if all the other GPUs show the like in this collection.
func (b *rackBlame) assign(o *observation, found finding, shared bool) finding {
	if !o.dev.RackFabric {
		return found
	}
	if found.outcome < present && b.undecided.outcome >= present {
		found = b.undecided
	}
	isNew := b.wasWell
	if b.wasWell, b.undecided = found.outcome < present, (finding{}); shared {
		b.sharedAt = o.now
	}
	switch {
	case found.outcome < present, o.held.OK && o.held.Value.Drains: // a switch that reboots mends nothing
	case !b.sharedAt.IsZero() && o.now.Sub(b.sharedAt) <= rackSettling:
		found.manyNodes = true
	case isNew:
		b.undecided = found
		return finding{}
	}
	return found
}

// everyPeerLacksALink reports whether each of the other GPUs has a link down, besides those that this one does not use
// either. With no other GPU in view, nothing shows that a fault is this one's own.
func (o *observation) everyPeerLacksALink(unused uint64) bool {
	for peer := range o.node.linkedPeers(o.dev) {
		if states, _ := statesOf(peer); states.down&^unused == 0 {
			return false
		}
	}
	return true
}
