package proc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Host follows processes in the /proc under one root directory. A file that cannot be read leaves its facts out and is
// no error, since a process can end at any time and may be another user's. A Host belongs to one goroutine.
type Host struct {
	root Root
	// wantCommandLines asks for command lines, which are not even read otherwise.
	wantCommandLines bool
	log              *zap.Logger

	access access
	// accessKnown is false until the PID namespace has been read. No process can be identified before that.
	accessKnown bool
	// boot is the kernel's time of the boot, in whole seconds. exactBoot has the fraction too, and is on the monotonic clock.
	boot, exactBoot device.Opt[time.Time]
	// unread has the host's facts that are still to be read.
	unread []fact
	// noteRefusal logs that a process's details were refused, the first time.
	noteRefusal func()

	facts        Reader[string, func(*Host)]
	processes    Reader[processKey, response]
	ended        Reader[ID, bool]
	users        users
	commandLines Reader[*Details, string]
}

// processKey has the Process so that a late result goes to no later process with the same PID. It has a copy of the
// PID because a background read must not look into the Process.
type processKey struct {
	pid     int
	process *Process
}

// access is how this process sees the host's /proc.
type access struct {
	// missing says why there is no /proc.
	missing error
	// foreign is true outside the host's PID namespace.
	foreign bool
	// profile is the AppArmor profile that confines this process, or "".
	profile string
}

// Each kind of read has its own limit, so that one kind cannot use up what the others need.
var (
	// MemoryReads limits the reads of the files that take a process's memory lock: cmdline and environ. These are the
	// likeliest to block, since a process that is stuck in the GPU driver may hold that lock.
	MemoryReads  = &ReadLimit{Max: 8}
	processReads = &ReadLimit{Max: 16}
	factReads    = &ReadLimit{Max: 8}
)

// NewHost returns a Host for the root directory. It reads nothing yet.
func NewHost(root Root, commandLines bool, log *zap.Logger) *Host {
	h := &Host{root: root, wantCommandLines: commandLines, log: log, unread: hostFacts, users: newUsers(root, log)}
	h.facts = Reader[string, func(*Host)]{
		Limit: factReads, Log: log, Missing: "Processes may be reported without their names or start times.",
		Path: func(file string) string { return root.Path(file) },
	}
	h.processes = Reader[processKey, response]{
		Limit: processReads, Log: log,
		Missing: "That process has no CPU time or host memory, and if it is new its workload is unknown.",
		Path:    func(key processKey) string { return root.processDir(key.pid) },
	}
	h.ended = Reader[ID, bool]{
		Limit: processReads, Log: log, Missing: "That process is taken to be still running.",
		Path: func(id ID) string { return root.processDir(id.PID) },
	}
	h.commandLines = Reader[*Details, string]{
		Limit: MemoryReads, Log: log, Missing: "That process is reported without its command line.",
		Path: func(d *Details) string { return d.File("cmdline") },
	}
	h.noteRefusal = sync.OnceFunc(func() {
		log.Info("Other users' executable paths and the limits in their environments are left out. " + detailsRemedy(h.access.profile))
	})
	return h
}

// Foreign reports whether this process is known to be outside the host's PID namespace.
func (h *Host) Foreign() bool { return h.access.foreign }

// Refresh reads the figures of each process, and whatever is not yet known of its identity.
func (h *Host) Refresh(ctx context.Context, processes []*Process) {
	h.readFacts(ctx)
	if h.accessKnown {
		h.readProcesses(ctx, processes)
	} else {
		for _, p := range processes {
			p.Unread = true
		}
	}
	h.users.name(ctx, processes)
	if h.wantCommandLines {
		h.readCommandLines(ctx, processes)
	}
}

func (h *Host) readProcesses(ctx context.Context, processes []*Process) {
	keys, requests := make([]processKey, len(processes)), make([]request, len(processes))
	for i, p := range processes {
		keys[i], requests[i] = processKey{p.PID, p}, p.request()
	}
	root, seen := h.root, h.access
	for i, result := range h.processes.Read(ctx, keys, func(i int) response { return root.readProcess(seen, requests[i]) }) {
		p := processes[i]
		if result.OK {
			h.apply(p, result.Value)
		}
		if p.Unread = !result.OK || result.Late; p.Unread {
			p.Usage = device.Opt[Usage]{}
		}
	}
}

func (h *Host) readCommandLines(ctx context.Context, processes []*Process) {
	var (
		asking  []*Process
		details []*Details
	)
	for _, p := range processes {
		if p.Details != nil && p.commandLineOf != p.Details {
			asking, details = append(asking, p), append(details, p.Details)
		}
	}
	for i, result := range h.commandLines.Read(ctx, details, func(i int) string { return details[i].commandLine() }) {
		if result.OK {
			asking[i].commandLine, asking[i].commandLineOf = result.Value, details[i]
		}
	}
}

// ID tells a process from all others of the same boot.
type ID struct {
	PID int
	// Started is in ticks since boot.
	Started uint64
}

// Ended returns those of the processes that are known to have ended.
func (h *Host) Ended(ctx context.Context, ids []ID) (ended []ID) {
	root := h.root
	hasEnded := func(i int) bool {
		if s, ok := root.Stat(ids[i].PID); ok {
			return s.started != ids[i].Started
		}
		_, err := os.Stat(root.processDir(ids[i].PID))
		return errors.Is(err, fs.ErrNotExist)
	}
	for i, result := range h.ended.Read(ctx, ids, hasEnded) {
		if result.Value {
			ended = append(ended, ids[i])
		}
	}
	return ended
}

// Wait returns when no read is under way, or when ctx ends.
func (h *Host) Wait(ctx context.Context) {
	h.facts.Wait(ctx)
	h.processes.Wait(ctx)
	h.ended.Wait(ctx)
	h.users.reader.Wait(ctx)
	h.commandLines.Wait(ctx)
}

// Root is the host's root directory. Its methods that read a file can block, so call them from a Reader.
type Root string

// Path returns the path of a file under the root directory.
func (r Root) Path(parts ...string) string { return filepath.Join(string(r), filepath.Join(parts...)) }

func (r Root) processDir(pid int) string { return r.Path("proc", strconv.Itoa(pid)) }

// ReadStart returns at most limit bytes from the start of a file, and nothing if it cannot be read. It can block.
func ReadStart(path string, limit int64) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, limit)) // The process may end in the middle of the read.
	return content
}

// ErrTooLarge is the error of ReadConfined for a file that is over its limit.
var ErrTooLarge = errors.New("the file is too large")

// ReadConfined reads a file that a user can replace. A symbolic link in its place cannot lead out of dir, and a pipe in
// its place cannot block. With ErrTooLarge it returns the first limit bytes. It can block on a hung file system.
func ReadConfined(dir *os.Root, name string, limit int64) ([]byte, error) {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fs.ErrInvalid)
	}
	content, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(content)) > limit {
		return content[:limit], ErrTooLarge
	}
	return content, err
}
