package proc

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/procfs"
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

	access device.Opt[access]
	boot   device.Opt[time.Time]
	// noteRefusal logs that a process's details were refused, the first time.
	noteRefusal func()

	users        users
	commandLines Reader[*Details, string]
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

// MemoryReads limits the reads of the files that take a process's memory lock: cmdline and environ. These are the
// likeliest to block, since a process that is stuck in the GPU driver may hold that lock.
var MemoryReads = &ReadLimit{Max: 8}

// NewHost returns a Host for the root directory.
func NewHost(root Root, commandLines bool, log *zap.Logger) *Host {
	h := &Host{root: root, wantCommandLines: commandLines, log: log, users: newUsers(root, log)}
	h.commandLines = Reader[*Details, string]{
		Limit: MemoryReads, Log: log, Missing: "That process is reported without its command line.",
		Path: func(d *Details) string { return d.File("cmdline") },
	}
	h.noteRefusal = sync.OnceFunc(func() {
		log.Info("Other users' executable paths and HAMi quotas are left out. " + detailsRemedy(h.access.Value.profile))
	})
	h.inspect()
	return h
}

// inspect finds out how this process sees /proc, and logs what that keeps from it.
func (h *Host) inspect() {
	h.access, h.boot = device.Some(h.root.access()), h.root.bootTime()
	switch seen := h.access.Value; {
	case seen.missing != nil:
		h.log.Warn("Processes are reported by PID alone. Set root_path to a directory that has the host's /proc.",
			zap.Error(seen.missing))
	case seen.foreign:
		h.log.Warn("This process is outside the host's PID namespace, so a GPU process is identified only where that " +
			"can be confirmed. " + NamespaceRemedy)
	case h.root.hidesProcesses():
		h.log.Warn("/proc hides other users' processes, so their workloads are unknown. " + HiddenRemedy)
	}
}

// Foreign reports whether this process is known to be outside the host's PID namespace.
func (h *Host) Foreign() bool { return h.access.Value.foreign }

// Refresh reads the figures of each process, and whatever is not yet known of its identity.
func (h *Host) Refresh(ctx context.Context, processes []*Process) {
	for _, p := range processes {
		h.apply(p, h.root.readProcess(h.access.Value, p.request()))
	}
	h.users.name(ctx, processes)
	if h.wantCommandLines {
		h.readCommandLines(ctx, processes)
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

// Wait returns when no read is under way, or when ctx ends.
func (h *Host) Wait(ctx context.Context) {
	h.users.reader.Wait(ctx)
	h.commandLines.Wait(ctx)
}

// Root is the host's root directory. Its methods that read a file can block, so call them from a Reader.
type Root string

// Path returns the path of a file under the root directory.
func (r Root) Path(parts ...string) string { return filepath.Join(string(r), filepath.Join(parts...)) }

func (r Root) processDir(pid int) string { return r.Path("proc", strconv.Itoa(pid)) }

func (r Root) access() access {
	if _, err := procfs.NewFS(r.Path("proc")); err != nil {
		return access{missing: err}
	}
	return access{foreign: !r.inHostNamespace(), profile: r.appArmorProfile()}
}

func (r Root) bootTime() device.Opt[time.Time] {
	if fs, err := procfs.NewFS(r.Path("proc")); err == nil {
		if kernel, err := fs.Stat(); err == nil && kernel.BootTime > 0 {
			return device.Some(time.Unix(int64(kernel.BootTime), 0))
		}
	}
	return device.Opt[time.Time]{}
}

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
