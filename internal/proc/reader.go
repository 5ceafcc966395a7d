package proc

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// A Reader measures its waits by counting checks, so time in which this whole process was paused counts as one check.
const (
	// checksPerRead is how many checks a single read may last.
	checksPerRead = 5
	checkInterval = blocking.FileTimeout / checksPerRead
	// One call of Read may last for baseChecks, plus one check for every readsPerCheck reads, up to maxChecks.
	baseChecks    = 2 * checksPerRead
	readsPerCheck = 25
	maxChecks     = 60
	// warnAgainAfter is how long reads must have worked before another blocked one is logged.
	warnAgainAfter = 10 * time.Minute
)

// ReadLimit bounds the blocked reads of one kind, each of which keeps a goroutine and usually a thread. Keep it in a
// package variable, because a blocked read outlives a config reload.
type ReadLimit struct {
	// Max is the number of blocked reads at which no further one is started.
	Max int

	// mu guards blocked.
	mu sync.Mutex
	// blocked counts, by path, the reads that were given up on and have not returned.
	blocked map[string]int
}

// refuses reports whether a read must not start, because it would be one too many or its path is blocked already.
func (l *ReadLimit) refuses(path func() string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.blocked) >= l.Max || len(l.blocked) > 0 && l.blocked[path()] > 0
}

// add counts one read of path as blocked (1) or returned (-1). The two may come in either order.
func (l *ReadLimit) add(path string, change int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocked == nil {
		l.blocked = map[string]int{}
	}
	if l.blocked[path] += change; l.blocked[path] == 0 {
		delete(l.blocked, path)
	}
}

// Reader makes the reads of one kind, any of which may never return. They share one goroutine for as long as they keep
// returning. One that blocks is left behind, the rest go on without it, and its result is used when it comes.
//
// K says what to read and V is the result. A Reader belongs to one goroutine.
type Reader[K comparable, V any] struct {
	Limit *ReadLimit
	// Path names the file or directory that a key reads. It must be safe for concurrent use.
	Path func(K) string
	Log  *zap.Logger
	// Missing tells the user what is lost while such a read is blocked, as a sentence.
	Missing string

	// behind has the reads that were given up on, until their results are collected.
	behind map[K]*batch[V]
	// resume is where the last call ran out of time. The next begins there, so that no key is always last.
	resume      int
	lastBlocked time.Time
}

// Result is the outcome of one read. OK is false if the read has not returned, or could not be started.
type Result[V any] struct {
	Value V
	OK    bool
	// Late is true if an earlier call of Read started it, so that the value may be old.
	Late bool
}

// Read returns the result of read(i) for each of keys, which must all differ. It returns when all have come, when its
// time is up or when ctx ends. read runs on another goroutine and may outlive the call, so neither keys nor anything
// that read uses may be changed afterwards.
func (r *Reader[K, V]) Read(ctx context.Context, keys []K, read func(i int) V) []Result[V] {
	if len(keys) == 0 && len(r.behind) == 0 {
		return nil
	}
	results := make([]Result[V], len(keys))
	todo := r.plan(keys, results)
	checks := min(baseChecks+len(todo)/readsPerCheck, maxChecks)
	for len(todo) > 0 && ctx.Err() == nil {
		if checks == 0 || r.refused(keys[todo[0]]) {
			r.resume = todo[0]
			r.warn(keys[todo[0]])
			break
		}
		b := r.start(keys, todo, read, results)
		stalled := b.watch(ctx, &checks)
		at := b.giveUp()
		if at == len(todo) {
			<-b.done
			break
		}
		key := keys[todo[at]]
		r.Limit.add(r.Path(key), 1)
		if r.behind == nil {
			r.behind = map[K]*batch[V]{}
		}
		r.behind[key], todo = b, todo[at+1:]
		if stalled {
			r.warn(key)
		}
	}
	return results
}

// ReadOne is Read for a single key.
func (r *Reader[K, V]) ReadOne(ctx context.Context, key K, read func(K) V) (V, bool) {
	result := r.Read(ctx, []K{key}, func(int) V { return read(key) })[0]
	return result.Value, result.OK
}

// plan puts the results that have come late into results, and returns the indexes of the keys that are to be read.
func (r *Reader[K, V]) plan(keys []K, results []Result[V]) []int {
	var returned map[K]V
	for key, b := range r.behind {
		if blocking.Closed(b.done) {
			if returned == nil {
				returned = map[K]V{}
			}
			returned[key] = b.late
			delete(r.behind, key)
		}
	}
	todo := make([]int, 0, len(keys))
	for n := range keys {
		i := (r.resume + n) % len(keys)
		if value, ok := returned[keys[i]]; ok {
			results[i] = Result[V]{Value: value, OK: true, Late: true}
		} else if r.refused(keys[i]) {
			r.warn(keys[i])
		} else {
			todo = append(todo, i)
		}
	}
	r.resume = 0
	return todo
}

func (r *Reader[K, V]) refused(key K) bool {
	return r.behind[key] != nil || r.Limit.refuses(func() string { return r.Path(key) })
}

// start makes the reads in todo on a new goroutine, until they are done or the batch is given up on.
func (r *Reader[K, V]) start(keys []K, todo []int, read func(int) V, results []Result[V]) *batch[V] {
	b := &batch[V]{done: make(chan struct{})}
	go func() {
		defer close(b.done)
		for _, i := range todo {
			if !b.finish(&results[i], read(i)) {
				r.Limit.add(r.Path(keys[i]), -1)
				return
			}
		}
	}()
	return b
}

func (r *Reader[K, V]) warn(key K) {
	if time.Since(r.lastBlocked) > warnAgainAfter {
		r.Log.Warn("A read of the host's files is blocked or very slow. "+r.Missing, zap.String("path", r.Path(key)))
	}
	r.lastBlocked = time.Now()
}

// Wait returns when the reads that were given up on have returned, or when ctx ends.
func (r *Reader[K, V]) Wait(ctx context.Context) {
	for _, b := range r.behind {
		blocking.Wait(ctx, b.done)
	}
}

// batch is one goroutine that works through a list of reads.
type batch[V any] struct {
	done chan struct{}

	// mu guards the following fields, and the results that the goroutine writes.
	mu       sync.Mutex
	finished int
	givenUp  bool
	// late is the result of the read that was given up on. It does not change once done is closed.
	late V
}

// finish stores the value of a read, and reports whether the batch is to go on.
func (b *batch[V]) finish(into *Result[V], value V) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.givenUp {
		b.late = value
		return false
	}
	*into = Result[V]{Value: value, OK: true}
	b.finished++
	return true
}

func (b *batch[V]) progress() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.finished
}

// giveUp makes the read under way the last, and returns how many finished before it.
func (b *batch[V]) giveUp() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.givenUp = true
	return b.finished
}

// watch returns when the batch is done, no checks are left or ctx ends. It returns true, earlier, if one read stalls.
func (b *batch[V]) watch(ctx context.Context, checksLeft *int) (stalled bool) {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for finished, unchanged := 0, 0; *checksLeft > 0; {
		select {
		case <-b.done:
			return false
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		*checksLeft--
		if now := b.progress(); now != finished {
			finished, unchanged = now, 0
		} else if unchanged++; unchanged == checksPerRead {
			return true
		}
	}
	return false
}
