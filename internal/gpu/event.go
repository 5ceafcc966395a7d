package gpu

// Event is something that happened. It is one of the types that implement it here.
type Event interface{ event() }

func (WorkloadEnd) event() {}
