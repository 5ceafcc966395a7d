package proc

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// fact is something about the host that is read once. Each is a read of its own, so one that blocks costs no other.
type fact struct {
	file string
	// read runs in the background. The function that it returns stores the result, on the Host's own goroutine.
	read func(Root) func(*Host)
}

var hostFacts = []fact{
	{"proc/self/ns/pid", readNamespace},
	{"proc/self/attr", readProfile},
	{"proc/stat", readBootTime},
	{"proc/1/comm", readVisibility},
}

func (h *Host) readFacts(ctx context.Context) {
	facts, root := h.unread, h.root
	files := make([]string, len(facts))
	for i, f := range facts {
		files[i] = f.file
	}
	h.unread = nil
	for i, result := range h.facts.Read(ctx, files, func(i int) func(*Host) { return facts[i].read(root) }) {
		if result.OK {
			result.Value(h)
		} else {
			h.unread = append(h.unread, facts[i])
		}
	}
}

func readNamespace(r Root) func(*Host) {
	_, missing := procfs.NewFS(r.Path("proc"))
	foreign := missing == nil && !r.inHostNamespace()
	return func(h *Host) {
		h.access.missing, h.access.foreign, h.accessKnown = missing, foreign, true
		if missing != nil {
			h.log.Warn("Processes are reported by PID alone. Set root_path to a directory that has the host's /proc.",
				zap.Error(missing))
		} else if foreign {
			h.log.Warn("This process is outside the host's PID namespace, so a GPU process is identified only where " +
				"that can be confirmed. " + NamespaceRemedy)
		}
	}
}

func readProfile(r Root) func(*Host) {
	profile := r.appArmorProfile()
	return func(h *Host) { h.access.profile = profile }
}

func readBootTime(r Root) func(*Host) {
	var boot device.Opt[time.Time]
	if fs, err := procfs.NewFS(r.Path("proc")); err == nil {
		if kernel, err := fs.Stat(); err == nil && kernel.BootTime > 0 {
			boot = device.Some(time.Unix(int64(kernel.BootTime), 0))
		}
	}
	exact := device.Opt[time.Time]{Value: r.exactBootTime(boot.Value), OK: boot.OK}
	return func(h *Host) { h.boot, h.exactBoot = boot, exact }
}

// exactBootTime adds the fraction of a second that the kernel's boot time lacks, unless the uptime contradicts it, as it
// does where lxcfs gives a container's. The result is on the monotonic clock, so setting the wall clock does not move it.
func (r Root) exactBootTime(boot time.Time) time.Time {
	seconds, _, _ := strings.Cut(string(ReadStart(r.Path("proc/uptime"), 64)), " ")
	now := time.Now()
	age := now.Sub(boot)
	if uptime, err := time.ParseDuration(seconds + "s"); err == nil && (age-uptime).Abs() < 2*time.Second {
		age = uptime
	}
	return now.Add(-age)
}

func readVisibility(r Root) func(*Host) {
	hidden := r.inHostNamespace() && r.hidesProcesses()
	return func(h *Host) {
		if hidden {
			h.log.Warn("/proc hides other users' processes, so their workloads are unknown. " + HiddenRemedy)
		}
	}
}

// readInTime is for a single check outside a collection. It returns the zero T if read blocks.
func readInTime[T any](runner *blocking.Runner, read func() T) T {
	ctx, cancel := context.WithTimeout(context.Background(), CheckTimeout)
	defer cancel()
	result, _ := blocking.Call(ctx, runner, read)
	return result
}

// CheckTimeout is how long a file is waited for where no collection is waiting too.
const CheckTimeout = 4 * blocking.FileTimeout
