package proc

import (
	"errors"
	"hash/maphash"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Details is what /proc says a process is. It never changes, so background reads can share it: a process that changes
// gets new Details.
type Details struct {
	PID int
	// Started is in ticks since boot. Together with the PID it tells one process from another.
	Started uint64
	// Name is that of the executable, or else the kernel's short name for the process.
	Name   string
	Cgroup Cgroup
	// Refused is true if the kernel refused the executable's path. The environment is behind the same check.
	Refused bool

	dir, statFile string
	comm          string
	executable    string
	uid           device.Opt[uint64]
	innerPID      device.Opt[int]
	// cgroupHash is of the text that Cgroup was parsed from, so that the same text is not parsed again.
	cgroupHash uint64
}

// request is a copy of what the read of a process needs to know of it.
type request struct {
	pid       int
	gpus      Minors
	details   *Details
	directory os.FileInfo
	reused    bool
	// checkCgroup asks whether the process has been moved to another cgroup.
	checkCgroup bool
}

// Nothing announces that a process was moved to another cgroup, and to read its cgroups in every collection would double
// the cost of a process. They are read again in the collection after the first, since most moves come early, and then
// in every sixth.
const cgroupCheckEvery = 6

func (p *Process) request() request {
	return request{p.PID, p.GPUs, p.Details, p.directory, p.reused, p.reads%cgroupCheckEvery == 1}
}

// response is what the read of a process found.
type response struct {
	details   *Details
	directory os.FileInfo
	usage     device.Opt[Usage]
	// reused is true if the PID no longer belongs to the process of the request.
	reused bool
}

// readProcess reads a process's figures, and its details if it has none or has changed.
func (r Root) readProcess(seen access, req request) response {
	out := response{details: req.details, directory: req.directory}
	if seen.missing != nil {
		return out
	}
	var (
		s  Stat
		ok bool
	)
	if req.details == nil {
		s, ok = r.Stat(req.pid)
	} else {
		s, ok = req.details.statAgain(seen, &out.directory)
	}
	if !ok {
		return out
	}
	if out.details != nil && out.details.Started != s.started {
		out = response{reused: true}
	}
	// From another PID namespace the number may be anyone's, and the driver can go on listing a PID that has been given
	// out again. In both cases the process must be seen to have the GPU open.
	doubtful := seen.foreign || req.reused || out.reused
	if out.details == nil && doubtful && !r.hasGPUsOpen(req.pid, req.gpus, seen) {
		return out
	}
	if out.details == nil {
		out.details = r.identify(req.pid, s)
	} else {
		out.details = out.details.update(s, req.checkCgroup)
	}
	if out.details != nil {
		out.usage = device.Some(s.usage)
	}
	return out
}

// identify returns nil if the process ended, or its PID was given to another, while its files were read.
func (r Root) identify(pid int, s Stat) *Details {
	d := &Details{PID: pid, Started: s.started, dir: r.processDir(pid)}
	d.statFile = d.File("stat")
	d.readName(s.Comm)
	d.readStatus()
	d.readCgroup()
	if !d.stillRunning() {
		return nil
	}
	return d
}

// update reads again what may have changed, and what could not be read before. It returns d if nothing is new. A read
// that fails leaves what was known.
func (d *Details) update(s Stat, checkCgroup bool) *Details {
	next, renamed := *d, d.comm != s.Comm
	if renamed {
		next.readName(s.Comm)
	}
	if renamed || !d.uid.OK {
		next.readStatus()
	}
	if renamed || d.Cgroup.Kind == device.WorkloadUnknown || checkCgroup && d.cgroupChanged() {
		next.readCgroup()
	}
	if next == *d {
		return d
	}
	// Under cgroup v1 the kernel shows a process that is exiting as being in the root cgroup, which is no move.
	if after, ok := readStat(d.statFile); !ok || after.started != d.Started || after.exiting {
		return d
	}
	return new(next)
}

// cgroupHashSize is how much of the cgroup file is compared. It is several times a usual file's size.
const cgroupHashSize = 4096

var cgroupSeed = maphash.MakeSeed()

func (d *Details) cgroupChanged() bool {
	var buffer [cgroupHashSize]byte
	content, ok := readOnce(d.File("cgroup"), buffer[:])
	return ok && maphash.Bytes(cgroupSeed, content) != d.cgroupHash
}

func (d *Details) readCgroup() {
	if cgroup, content := readCgroups(d.dir); len(content) > 0 {
		d.Cgroup, d.cgroupHash = cgroup, maphash.Bytes(cgroupSeed, content[:min(len(content), cgroupHashSize)])
	}
}

func (d *Details) readName(comm string) {
	d.comm, d.Name, d.executable = comm, device.Text(comm, device.MaxName), ""
	path, err := os.Readlink(d.File("exe"))
	if d.Refused = errors.Is(err, os.ErrPermission); err == nil {
		path = strings.TrimSuffix(path, " (deleted)")
		d.executable, d.Name = device.Text(path, device.MaxPath), device.Text(filepath.Base(path), device.MaxName)
	}
}

func (d *Details) readStatus() {
	fs, err := procfs.NewFS(filepath.Dir(d.dir))
	if err != nil {
		return
	}
	process, err := fs.Proc(d.PID)
	if err != nil {
		return
	}
	status, err := process.NewStatus()
	if err != nil {
		return
	}
	d.uid = device.Some(status.UIDs[0])
	if depth := len(status.NSpids); depth > 1 {
		d.innerPID = device.Some(int(status.NSpids[depth-1]))
	}
}

// stillRunning reports whether the PID still belongs to this process.
func (d *Details) stillRunning() bool {
	s, ok := readStat(d.statFile)
	return ok && s.started == d.Started
}

// File returns the path of one of the process's files in /proc.
func (d *Details) File(name string) string { return d.dir + "/" + name }

// ReadFile returns the start of one of the process's files, or nothing if the process has ended. It can block.
func (d *Details) ReadFile(name string, limit int64) []byte {
	content := ReadStart(d.File(name), limit)
	if !d.stillRunning() {
		return nil
	}
	return content
}

func (d *Details) commandLine() string {
	line := strings.TrimRight(string(d.ReadFile("cmdline", device.MaxPath)), "\x00")
	return device.Text(strings.ReplaceAll(line, "\x00", " "), device.MaxPath)
}
