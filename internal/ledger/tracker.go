// Package ledger splits each device's time and energy between the workloads on it, and keeps their totals.
package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// Readings is the readings that the ledger uses. It relies on ProcessUtilization for the figures in a device's Clients.
var Readings = device.SetOf(
	device.ProcessCount, device.ProcessUtilization, device.Utilization, device.BusyTime, device.Energy, device.Share, device.MemoryTotal,
)

// Config says what is reported about processes.
type Config struct {
	// ProcessLimit is how many processes are reported one by one.
	ProcessLimit int
	// CommandLine asks for command lines, which are not even read otherwise.
	CommandLine bool
	// Quotas asks for quotas. Environments are not read otherwise.
	Quotas bool
	// KubeletSocket is the pod-resources socket under the root directory, or empty for none.
	KubeletSocket string
}

// Tracker follows processes and workloads from one collection to the next. Its methods must not run concurrently.
type Tracker struct {
	cfg      Config
	host     *proc.Host
	resolver *allocation.Resolver
	quotas   *allocation.Quotas
	sources  []allocation.Source
	// stopSources ends the background work of the sources.
	stopSources context.CancelFunc
	// answeredAt has, by the kind of each source, the last collection in which it had an answer, or else the first.
	answeredAt map[device.WorkloadKind]time.Time

	processes map[int]*process
	splitter  splitter
	ledger    ledger
	// cgroups has, by GPU, the cgroups whose memory limits the last collection looked for.
	cgroups map[device.Key][]string
}

// NewTracker returns a tracker for the host whose root directory is root. It reads no file itself, and its
// background work ends with ctx or with Stop.
func NewTracker(ctx context.Context, root string, cfg Config, log *zap.Logger) *Tracker {
	dir := proc.Root(root)
	t := &Tracker{
		cfg: cfg, host: proc.NewHost(dir, cfg.CommandLine, log),
		resolver: allocation.NewResolver(dir, log), quotas: allocation.NewQuotas(dir, log),
		processes: map[int]*process{}, splitter: newSplitter(), ledger: newLedger(),
		answeredAt: map[device.WorkloadKind]time.Time{},
	}
	ctx, t.stopSources = context.WithCancel(ctx)
	if cfg.KubeletSocket != "" {
		t.sources = append(t.sources, allocation.StartKubelet(ctx, dir, cfg.KubeletSocket, log))
	}
	t.sources = append(t.sources, allocation.StartSlurm(ctx, dir, log))
	return t
}

// Prepare begins a collection. It returns, by GPU, the cgroups whose memory limits Observe would use.
func (t *Tracker) Prepare() map[device.Key][]string {
	for _, source := range t.sources {
		source.Refresh()
	}
	return t.cgroups
}

// Observe adds the processes and workloads of the snapshot's devices to it. Once ctx has ended it reads no more files,
// and goes by what it knows.
func (t *Tracker) Observe(ctx context.Context, snapshot *device.Snapshot) {
	read := &device.Snapshot{Time: snapshot.Time, Devices: t.splitter.withoutOvertaken(snapshot)}
	listed := t.listProcesses(read)
	members := t.identify(ctx, listed, snapshot.Time)
	t.reportProcesses(snapshot, listed)
	e := evidence{now: snapshot.Time, complete: completeDevices(read.Devices), splitter: &t.splitter}
	intervals := t.splitter.begin(read, e.complete)
	e.said = t.askSchedulers(ctx, e.now, intervals)
	uses := t.groupByWorkload(ctx, read, intervals, listed, &e.said)
	if t.cfg.Quotas {
		t.findQuotas(ctx, members, uses)
	}
	t.splitter.split(read, intervals)
	snapshot.Ended = append(snapshot.Ended, t.ledger.record(listed, uses, e)...)
	t.forgetProcesses(ctx, e)
	t.ledger.report(snapshot, e)
	t.splitter.forget(e.now, t.ledger.holds)
	if unheld := t.splitter.unheld(read.Devices, e.complete); len(unheld) > 0 {
		snapshot.Workloads = append(snapshot.Workloads, device.Workload{WorkloadIdentity: unattributed, Holdings: unheld})
	}
}

// Credit adds to the totals of a workload on a device, which the last Observe has reported it on.
func (t *Tracker) Credit(who *device.WorkloadIdentity, dev device.Key, more *device.Progress) {
	if w := t.ledger.find(who); w != nil && w.accounts[dev].open() {
		w.accounts[dev].progress.Add(more)
		w.accounts[dev].unreported.Add(more)
		w.run.progress.Add(more)
	}
}

// Stop ends the background work, and waits for it until ctx ends or it proves to be blocked in a file. It ends no
// workload: a later Tracker goes on from Save, or else Interrupt gives their figures.
func (t *Tracker) Stop(ctx context.Context) {
	t.stopSources()
	for _, source := range t.sources {
		source.Wait(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
	defer cancel()
	t.wait(ctx)
}

// Interrupt ends the runs of the workloads that still hold a GPU and returns their figures, so that none are lost when the
// monitor stops and nothing could be saved.
func (t *Tracker) Interrupt() []device.WorkloadEnd {
	return t.ledger.interrupt(t.processes, time.Now())
}

// wait returns when no file is being read, or when ctx ends.
func (t *Tracker) wait(ctx context.Context) {
	t.host.Wait(ctx)
	t.resolver.Wait(ctx)
	t.quotas.Wait(ctx)
}

// identify finds out what each process is and which workload it belongs to.
func (t *Tracker) identify(ctx context.Context, processes []*process, now time.Time) []*allocation.Process {
	bare, members := make([]*proc.Process, len(processes)), make([]*allocation.Process, len(processes))
	for i, p := range processes {
		bare[i], members[i] = &p.Process.Process, &p.Process
	}
	t.host.Refresh(ctx, bare)
	t.resolver.Resolve(ctx, members)
	for _, p := range processes {
		t.recognize(p, now)
		if t.host.Foreign() {
			p.dropDoubtfulIdleness()
		}
	}
	return members
}

// reportProcesses sorts the processes, largest user of GPU memory first, and adds as many as the limit allows.
func (t *Tracker) reportProcesses(snapshot *device.Snapshot, processes []*process) {
	slices.SortFunc(processes, func(a, b *process) int {
		return cmp.Or(cmp.Compare(b.memory, a.memory), cmp.Compare(a.PID, b.PID))
	})
	reported := processes[:min(len(processes), t.cfg.ProcessLimit)]
	snapshot.ProcessesOverLimit = len(processes) - len(reported)
	snapshot.Processes = slices.Grow(snapshot.Processes, len(reported))
	for _, p := range reported {
		snapshot.Processes = append(snapshot.Processes, p.report())
	}
}

func (t *Tracker) findQuotas(ctx context.Context, processes []*allocation.Process, uses *workloadUses) {
	workloads := make([]*device.WorkloadIdentity, len(uses.all))
	for i, use := range uses.all {
		workloads[i] = &use.who
	}
	t.quotas.Load(ctx, processes, workloads)

	t.cgroups = map[device.Key][]string{}
	var own []*allocation.Process
	for _, use := range uses.all {
		own = own[:0]
		for _, p := range use.processes {
			own = append(own, &p.Process)
		}
		declared, cgroups := t.quotas.Of(&use.who, use.device, own)
		use.quota = use.quota.Lowest(declared)
		t.cgroups[use.device.Key] = append(t.cgroups[use.device.Key], cgroups...)
	}
}
