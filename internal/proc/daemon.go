package proc

import (
	"os"
	"regexp"
	"strconv"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Daemon follows a system daemon by its name, on the host or in a container. One goroutine uses it at a time.
type Daemon struct {
	root Root
	comm string
	// found is the last process that was the daemon, and its PID is 0 if none has been.
	found ID
	// looks counts how often each running process has been looked at.
	looks map[int]uint8
}

// looksWhileMissed is how many calls of Find it takes to look at every process again, once the daemon has been seen.
const looksWhileMissed = 6

// NewDaemon reads nothing yet.
func NewDaemon(root Root, name string) *Daemon {
	const longestComm = 15
	return &Daemon{root: root, comm: name[:min(len(name), longestComm)]}
}

// Seen reports whether Find has ever found the daemon.
func (d *Daemon) Seen() bool { return d.found.PID != 0 }

// Find returns the daemon's PID, or 0 if it is known not to run. It can block.
func (d *Daemon) Find() device.Opt[int] {
	if d.Seen() {
		if id, is := d.identify(d.found.PID); is && id == d.found {
			return device.Some(id.PID)
		}
	}
	dir, err := os.Open(d.root.Path("proc"))
	if err != nil {
		return device.Opt[int]{}
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return device.Opt[int]{}
	}
	looks := make(map[int]uint8, len(names))
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		// A process is looked at twice, since the first time it may not have run its program yet. After that the count
		// runs on until it wraps, which finds a daemon that a script became much later, or that has a PID used before.
		// While a daemon that has run is missed, that takes only a few looks.
		if looks[pid] = d.looks[pid] + 1; d.looks[pid] < 2 || d.Seen() && (int(looks[pid])+pid)%looksWhileMissed == 0 {
			if id, is := d.identify(pid); is {
				d.found, d.looks = id, nil
				return device.Some(pid)
			}
		}
	}
	d.looks = looks
	return device.Opt[int]{OK: d.Seen() || d.root.inHostNamespace() && !d.root.hidesProcesses()}
}

func (d *Daemon) identify(pid int) (ID, bool) {
	s, ok := d.root.Stat(pid)
	if !ok || s.Comm != d.comm || s.exiting {
		return ID{}, false
	}
	return ID{pid, s.started}, !isTenants(ReadStart(d.root.processDir(pid)+"/status", 4096))
}

var (
	realUser     = regexp.MustCompile(`(?m)^Uid:\s+([0-9]+)`)
	inContainer  = regexp.MustCompile(`(?m)^NSpid:\s+[0-9]+[ \t]+[0-9]`)
	capabilities = regexp.MustCompile(`(?m)^CapEff:\s+([0-9a-f]+)`)
)

// isTenants reports whether a status file shows a process that a job could have started, since anyone can choose a name.
// That is one of an ordinary user, or one in a container that is not privileged.
func isTenants(status []byte) bool {
	const firstOrdinaryUser, sysAdmin = 1000, 1 << 21
	if m := realUser.FindSubmatch(status); m != nil {
		if uid, _ := strconv.Atoi(string(m[1])); uid >= firstOrdinaryUser {
			return true
		}
	}
	if m := capabilities.FindSubmatch(status); m != nil && inContainer.Match(status) {
		held, _ := strconv.ParseUint(string(m[1]), 16, 64) // only digits match
		return held&sysAdmin == 0
	}
	return false
}
