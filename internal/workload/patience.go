package workload

import (
	"time"
)

// Some lookups can block for good: a user's name in LDAP, and the files of /proc
// that take a process's memory lock, which one stuck in the GPU driver may hold.
// Each kind has a few lanes, which belong to the process because a stuck lookup
// outlives a config reload.
var (
	userLanes   = make(lanes, 4)
	memoryLanes = make(lanes, 8)
)

type lanes chan struct{}

// patience is how much longer this collection may wait for slow lookups.
type patience time.Duration

const (
	fullPatience = patience(250 * time.Millisecond)
	// quick is a wait that is the lookup's normal cost, and uses up no patience.
	quick = 5 * time.Millisecond
)

// lookup is a value that is found in the background. The zero lookup has not begun.
type lookup[T any] struct {
	done  chan struct{}
	value T
}

// get returns the value if it is there. The first call that finds a free lane
// begins the lookup and waits for it while there is patience; no other waits.
func (l *lookup[T]) get(in lanes, left *patience, find func() T) (value T, ok bool) {
	if l.done == nil {
		select {
		case in <- struct{}{}:
		default:
			return value, false
		}
		l.done = make(chan struct{})
		go func() {
			l.value = find()
			<-in
			close(l.done)
		}()
		began := time.Now()
		select {
		case <-l.done:
		case <-time.After(time.Duration(*left)):
		}
		if waited := time.Since(began); waited > quick {
			*left -= patience(waited)
		}
	}
	select {
	case <-l.done:
		return l.value, true
	default:
		return value, false
	}
}
