package proc

import (
	"os"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Process is what is known of the process behind a PID that the driver lists. Host.Refresh keeps it up to date.
type Process struct {
	PID int
	// GPUs has the GPUs on which the driver lists it. The caller sets it before each Refresh.
	GPUs Minors

	// Details is nil while the process cannot be identified.
	Details *Details
	// Unread is true if the last Refresh got no answer about it in time.
	Unread bool
	// Owner is the user that it runs as, and CgroupUser the user that its cgroup's path names, if any.
	Owner, CgroupUser User
	// Usage is absent if the last Refresh could not read it.
	Usage device.Opt[Usage]

	// created is the start time that is reported, and started the more exact one.
	created, started device.Opt[time.Time]
	// commandLine was read for commandLineOf, and is read again when Details is another.
	commandLine   string
	commandLineOf *Details
	// reads counts the times that it has been read since it was identified.
	reads int
	// reused is true if the PID has belonged to another process while the driver listed it.
	reused bool
	// directory is the process's in /proc, kept where statAgain needs it.
	directory os.FileInfo
	// cpuOrigin is the CPU time that it had when it was first reported.
	cpuOrigin device.Opt[float64]
	// cpuHighest is the most CPU time that was reported. The two sources of statAgain differ by up to a tick, and a
	// counter must not fall.
	cpuHighest float64
}

// Usage is what a process uses of the host.
type Usage struct {
	// CPU is in seconds since the process started, and Resident in bytes.
	CPU, Resident float64
}

// apply takes in what was read of a process.
func (h *Host) apply(p *Process, read response) {
	if read.reused {
		*p = Process{PID: p.PID, GPUs: p.GPUs, reused: true}
	}
	p.Details, p.directory, p.Usage = read.details, read.directory, read.usage
	if p.Details == nil {
		return
	}
	p.reads++
	if p.Details.Refused {
		h.noteRefusal()
	}
	if boot, ok := h.boot.Get(); ok {
		p.created = device.Some(boot.Add(time.Duration(p.Details.Started) * tick))
		p.started = device.Some(h.exactBoot.Value.Add(time.Duration(p.Details.Started) * tick))
	}
}

// StartTime returns when the process started, for measuring intervals.
func (p *Process) StartTime() device.Opt[time.Time] { return p.started }

// RestartCPUTime makes the CPU time count from the next report, for a process whose series has had a gap.
func (p *Process) RestartCPUTime() { p.cpuOrigin = device.Opt[float64]{} }

// Report returns what a snapshot says of the process itself. Its CPU time counts from the first report.
func (p *Process) Report() device.Process {
	out := device.Process{PID: p.PID}
	if d := p.Details; d != nil {
		out.ProcessIdentity = device.ProcessIdentity{
			Started: p.created, SinceBoot: device.Some(time.Duration(d.Started) * tick),
			InnerPID: d.innerPID, Name: d.Name, Path: d.executable,
			Owner: p.Owner.Name, CommandLine: p.commandLine, ContainerID: d.Cgroup.ContainerID,
		}
	}
	if usage, ok := p.Usage.Get(); ok {
		if !p.cpuOrigin.OK {
			p.cpuOrigin, p.cpuHighest = device.Some(usage.CPU), usage.CPU
		}
		p.cpuHighest = max(p.cpuHighest, usage.CPU)
		out.CPUTime, out.Resident = device.Some(p.cpuHighest-p.cpuOrigin.Value), device.Some(usage.Resident)
	}
	return out
}
