package pcie

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// mostBlocked is how many reads may be blocked before no more are tried.
const mostBlocked = 3

// Sysfs reads a host's files without holding up its caller. A file that blocks is left alone until it answers, and the
// others are still read. The readers of one host share a Sysfs, also across config reloads.
type Sysfs struct {
	devices string
	slots   [mostBlocked]slot
}

// slot runs one pass at a time.
type slot struct {
	runner blocking.Runner
	// reading is the file that it last began to read.
	reading atomic.Pointer[string]
}

// NewSysfs reads nothing yet. root is the host's root directory.
func NewSysfs(root string) *Sysfs {
	return &Sysfs{devices: filepath.Join(root, "sys/bus/pci/devices")}
}

// pass is the reads of one collection.
type pass struct {
	ctx  context.Context
	slot *slot
	// held is the caller's mutex, which is let go during each read.
	held    *sync.Mutex
	blocked []string
	buffer  [4096]byte // a page, which is the most that a file of sysfs holds
}

// run calls f with mu held, and returns false if a read takes too long. f then goes on when that read returns, and its
// further reads have no answer.
func (s *Sysfs) run(ctx context.Context, mu *sync.Mutex, f func(*pass)) bool {
	ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
	defer cancel()
	p := &pass{ctx: ctx, held: mu}
	for i := range s.slots {
		if slot := &s.slots[i]; !slot.runner.Stuck() {
			p.slot = slot
		} else if file := slot.reading.Load(); file != nil {
			p.blocked = append(p.blocked, *file)
		}
	}
	if p.slot == nil {
		return false
	}
	_, inTime := blocking.Call(ctx, &p.slot.runner, func() struct{} {
		mu.Lock()
		defer mu.Unlock()
		f(p)
		return struct{}{}
	})
	return inTime
}

// late reports whether the collection has stopped waiting.
func (p *pass) late() bool { return p.ctx.Err() != nil }

func (p *pass) ask(path string, read func() string) (text string, answered bool) {
	if p.late() || slices.Contains(p.blocked, path) {
		return "", false
	}
	p.slot.reading.Store(&path)
	p.held.Unlock()
	defer p.held.Lock()
	return read(), true
}

// target returns where a symbolic link leads, or "" if it cannot be read.
func (p *pass) target(path string) (target string, answered bool) {
	return p.ask(path, func() string {
		target, _ := os.Readlink(path)
		return target
	})
}

// text returns a file's content, or "" if it cannot be read. It makes three system calls. os.ReadFile makes more than
// twice as many, since it offers each file to the poller and asks for its size.
func (p *pass) text(path string) (text string, answered bool) {
	return p.ask(path, func() string {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return ""
		}
		defer func() { _ = syscall.Close(fd) }()
		n, _ := syscall.Read(fd, p.buffer[:])
		return strings.TrimSpace(string(p.buffer[:max(n, 0)]))
	})
}
