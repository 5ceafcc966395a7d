package workload

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// tick is USER_HZ, the unit of times in /proc, which is the same on every platform with NVIDIA GPUs.
const tick = 10 * time.Millisecond

// host reads processes from the host's /proc. A file that cannot be read leaves
// its facts out and is no error: processes end at any time, and may be another user's.
type host struct {
	root  string
	cfg   Config
	fs    device.Opt[procfs.FS]
	boot  device.Opt[time.Time]
	users users
	// foreign is true outside the host's PID namespace.
	foreign bool
	// profile is the AppArmor profile that confines this process, or "".
	profile  string
	patience patience
	// noteRefusal logs that a process's details were refused, the first time.
	noteRefusal func()
}

// identity is what is read once for each process.
type identity struct {
	device.ProcessIdentity
	started uint64
	comm    string
	// refused is true if the kernel refused the executable's path. The environment is behind the same check.
	refused bool
	// directory is the process's in /proc, kept where statAgain needs it.
	directory os.FileInfo
	// unnamed is the owner's id while its name is still being looked up.
	unnamed     device.Opt[uint64]
	environment lookup[*hami]
	hami        *hami
	where       placement
	// Workload is final once attributed is true.
	Workload    device.WorkloadIdentity
	attributed  bool
	commandLine lookup[string]
}

func newHost(root string, cfg Config, log *zap.Logger) *host {
	h := &host{root: root, cfg: cfg, users: users{root: root}, profile: appArmorProfile(root)}
	h.noteRefusal = sync.OnceFunc(func() {
		log.Info("Other users' executable paths and HAMi quotas are left out. " + DetailsRemedy(root))
	})
	fs, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		log.Warn("Processes are reported by PID alone. Set root_path to a directory that has the host's /proc.", zap.Error(err))
		return h
	}
	h.fs = device.Some(fs)
	if kernel, err := fs.Stat(); err == nil && kernel.BootTime > 0 {
		h.boot = device.Some(time.Unix(int64(kernel.BootTime), 0))
	}
	if h.foreign = !InHostNamespace(root); h.foreign {
		log.Warn("This process is outside the host's PID namespace, so a GPU process is identified only where that can be confirmed. " + NamespaceRemedy)
	} else if hidesProcesses(root) {
		log.Warn("/proc hides other users' processes, so their workloads are unknown. " + HiddenRemedy)
	}
	return h
}

// refresh reads p's figures, and its identity if it has none or is no longer the same.
func (h *host) refresh(p *process) {
	p.stat = device.Opt[stat]{}
	s, ok := h.statAgain(p.pid, p.who)
	if !ok {
		return
	}
	if p.who != nil && p.who.started != s.started {
		p.who, p.reused, p.cpuOrigin = nil, true, device.Opt[float64]{}
	}
	if p.who == nil && !h.confirmed(p) {
		return
	}
	if p.who == nil || p.who.comm != s.comm {
		if p.who = h.identify(p.pid, s); p.who == nil {
			return
		}
	}
	h.complete(p.pid, p.who)
	p.stat = device.Some(s)
}

// identify returns nil if the PID changed hands while its files were read.
func (h *host) identify(pid int, s stat) *identity {
	proc, err := h.fs.Value.Proc(pid)
	if err != nil {
		return nil
	}
	who := &identity{started: s.started, comm: s.comm}
	who.Name = device.Text(s.comm, device.MaxName)
	if boot, ok := h.boot.Get(); ok {
		who.Started = device.Some(boot.Add(time.Duration(s.started) * tick))
	}
	path, err := proc.Executable()
	if who.refused = errors.Is(err, os.ErrPermission); who.refused {
		h.noteRefusal()
	} else if path != "" {
		path = strings.TrimSuffix(path, " (deleted)")
		who.Path, who.Name = device.Text(path, device.MaxPath), device.Text(filepath.Base(path), device.MaxName)
	}
	if status, err := proc.NewStatus(); err == nil {
		who.unnamed = device.Some(status.UIDs[0])
		if depth := len(status.NSpids); depth > 1 {
			who.InnerPID = device.Some(int(status.NSpids[depth-1]))
		}
	}
	who.where = h.placement(pid)
	who.ContainerID = who.where.containerID
	if again, ok := h.stat(pid); !ok || again.started != s.started {
		return nil
	}
	return who
}

// placement is of kind unknown if the process's cgroups cannot be read.
func (h *host) placement(pid int) placement {
	content := readStart(h.path(pid, "cgroup"), 64<<10)
	if len(content) == 0 {
		return placement{}
	}
	return parseCgroups(string(content))
}

// complete adds the facts that can be slow to come.
func (h *host) complete(pid int, who *identity) {
	if uid, ok := who.unnamed.Get(); ok {
		var final bool
		who.Owner, final = h.users.name(uid, &h.patience)
		who.unnamed.OK = !final
	}
	if h.cfg.Quotas && !who.refused {
		who.hami, _ = who.environment.get(memoryLanes, &h.patience, func() *hami {
			return parseHAMi(h.readOwn(pid, who.started, "environ", longestEnvironment))
		})
	}
	if h.cfg.CommandLine {
		who.CommandLine, _ = who.commandLine.get(memoryLanes, &h.patience, func() string {
			line := h.readOwn(pid, who.started, "cmdline", device.MaxPath)
			return device.Text(strings.ReplaceAll(strings.TrimRight(string(line), "\x00"), "\x00", " "), device.MaxPath)
		})
	}
}

// readOwn returns the start of a process's file, or nothing if its PID has changed hands.
func (h *host) readOwn(pid int, started uint64, file string, limit int64) []byte {
	content := readStart(h.path(pid, file), limit)
	if s, ok := h.stat(pid); !ok || s.started != started {
		return nil
	}
	return content
}

func (h *host) path(pid int, file string) string {
	return filepath.Join(h.root, "proc", strconv.Itoa(pid), file)
}

// readStart returns at most limit bytes of a file, and nothing if it cannot be read.
func readStart(path string, limit int64) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, limit)) // the process may end mid-read
	return content
}
