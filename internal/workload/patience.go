package workload

import (
	"io"
	"os"
	"sync/atomic"
	"time"
)

// patience runs lookups that can block for good, and gives up on them in time.
// While one is stuck the next fail at once, so that they never pile up. Values
// belong to the process, since a stuck lookup outlives a config reload.
type patience struct {
	stuck atomic.Int32
}

const (
	lookupTimeout = 250 * time.Millisecond
	mostStuck     = 2
)

// within returns what lookup does, or false if that takes too long.
func within[T any](p *patience, lookup func() (T, error)) (value T, ok bool) {
	if p.stuck.Load() >= mostStuck {
		return value, false
	}
	var (
		found   T
		err     error
		settled atomic.Bool
		done    = make(chan struct{})
	)
	go func() {
		found, err = lookup()
		close(done)
		if settled.Swap(true) {
			p.stuck.Add(-1)
		}
	}()
	select {
	case <-done:
		return found, err == nil
	case <-time.After(lookupTimeout):
		if !settled.Swap(true) {
			p.stuck.Add(1)
		}
		return value, false
	}
}

var memoryReads patience

// readMemoryFile reads the start of cmdline or environ. These take the process's
// memory lock, which one that is stuck in the GPU driver may hold.
func (h *host) readMemoryFile(pid int, file string, limit int64) ([]byte, bool) {
	return within(&memoryReads, func() ([]byte, error) { return readStart(h.path(pid, file), limit) })
}

func readStart(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}
