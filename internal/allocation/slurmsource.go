package allocation

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

const (
	// maxAsking jobs are asked about at once, and maxQuestions in one questionWindow.
	maxAsking      = 4
	maxQuestions   = 64
	questionWindow = 10 * time.Second
	// After a failure no job is asked about for firstBackOff, and for twice as long after each further one.
	firstBackOff = 5 * time.Second
	maxBackOff   = 5 * time.Minute
	// A failure begins a new outage if there has been none for outageGap.
	outageGap = 2 * maxBackOff
	// scanGrace is how long the last list of jobs stands while the cgroups cannot be read.
	scanGrace = time.Minute
)

// The warnings. That of no answer is logged once for each outage, and the others once.
const (
	warnNoAnswer = "Slurm's controller gives no allocations, so new jobs are billed by their processes until it does. " +
		"Check that `scontrol show job` and `squeue` work for the Collector's user."
	warnNoScontrol = "This node runs Slurm jobs, but scontrol is not in PATH, so they are billed by their processes."
	warnHidden     = "Slurm's controller hides a job from the Collector's user, as with PrivateData=jobs. " +
		"Such jobs are billed by their processes."
	warnUnplaced = "It is not known which GPUs Slurm has given to a job. Such jobs are billed by their processes."
	warnCgroups  = "Slurm's cgroups cannot be read, so jobs are billed by their processes."
)

var cgroupReads = &proc.ReadLimit{Max: 2}

// slurm is the Source that finds jobs by their cgroups and asks Slurm's controller about each.
type slurm struct {
	*background
	root       proc.Root
	log        *zap.Logger
	controller controller
	watch      watchFunc
	// watched has the directories that watchers are watching.
	watched  sync.Map
	watchers sync.WaitGroup
	warned   sync.Map
	replies  chan slurmReply

	// These belong to run.
	reader  proc.Reader[string, cgroupScan]
	scan    cgroupScan
	scanned time.Time
	jobs    map[jobRun]*slurmJob
	pace    pace
	// failed is when a question last failed, and unreadSince when the scans began to.
	failed, unreadSince time.Time
}

// slurmJob is how far the question about a job has come.
type slurmJob struct {
	// settled is true while it is being asked about, and once there is nothing more to learn.
	settled  bool
	failures int
	grant    *jobGrant
}

type slurmReply struct {
	id    string
	job   *slurmJob
	grant *jobGrant
	err   error
}

// StartSlurm returns a Source that knows the jobs which have a cgroup on this node, until ctx ends.
func StartSlurm(ctx context.Context, root proc.Root, log *zap.Logger) Source {
	return startSlurm(ctx, root, log, commandsInPath{}, watchDirectory)
}

type watchFunc func(ctx context.Context, dir string, created func())

func startSlurm(ctx context.Context, root proc.Root, log *zap.Logger, commands slurmCommands, watch watchFunc) *slurm {
	s := &slurm{
		root: root, log: log, watch: watch,
		controller: controller{root: root, commands: commands, layouts: map[string]*recent[*gresLayout]{}},
		reader: proc.Reader[string, cgroupScan]{
			// A slow scan costs nothing until scanGrace is over, and findJobs warns then.
			Limit: cgroupReads, Log: zap.NewNop(), Path: func(path string) string { return path },
		},
		background: newBackground(&slurmAnswer{}), replies: make(chan slurmReply, maxAsking),
	}
	go s.run(ctx)
	return s
}

func (*slurm) Kind() device.WorkloadKind { return device.WorkloadSlurmJob }

func (s *slurm) run(ctx context.Context) {
	defer close(s.done)
	defer s.watchers.Wait()
	for ctx.Err() == nil {
		select {
		case <-s.wake:
			s.findJobs(ctx)
		case reply := <-s.replies:
			s.take(ctx, reply)
		case <-ctx.Done():
		}
		s.ask(ctx)
		s.publish()
	}
	// The commands have been killed, but may be stuck on a file system.
	giveUp := time.After(2 * blocking.FileTimeout)
	for range s.pace.asking {
		select {
		case <-s.replies:
		case <-giveUp:
			return
		}
	}
}

func (s *slurm) findJobs(ctx context.Context) {
	s.scanned = time.Now()
	root, last, installed, gpuless := s.root, s.scan, s.controller.commands.installed, map[jobRun]bool{}
	for run, job := range s.jobs {
		if job.grant != nil && len(job.grant.gres) == 0 {
			gpuless[run] = true
		}
	}
	scan, ok := s.reader.ReadOne(ctx, root.Path("sys/fs/cgroup"), func(string) cgroupScan {
		return scanCgroups(root, &last, installed, gpuless)
	})
	if !ok || scan.err != nil {
		s.unreadSince = cmp.Or(s.unreadSince, s.scanned)
		if s.scanned.Sub(s.unreadSince) >= scanGrace {
			s.warn(warnCgroups, zap.Error(cmp.Or(scan.err, os.ErrDeadlineExceeded)))
		}
		return
	}
	s.unreadSince = time.Time{}
	jobs := make(map[jobRun]*slurmJob, len(scan.jobs))
	for _, found := range scan.jobs {
		jobs[found.jobRun] = cmp.Or(s.jobs[found.jobRun], &slurmJob{})
	}
	s.scan, s.jobs = scan, jobs
	s.watchParents(ctx)
}

// watchParents has a job found when it starts. One that a collection is the first to find is known only to the next, and so
// loses its first interval.
func (s *slurm) watchParents(ctx context.Context) {
	for _, dir := range s.scan.parents {
		if _, watching := s.watched.LoadOrStore(dir, true); !watching {
			s.watchers.Go(func() {
				defer s.watched.Delete(dir)
				s.watch(ctx, dir, s.Refresh)
			})
		}
	}
}

// ask starts the questions that are due. A job whose question has failed comes after the others.
func (s *slurm) ask(ctx context.Context) {
	for ctx.Err() == nil && s.pace.allows(time.Now()) {
		var (
			cgroup jobCgroup
			job    *slurmJob
		)
		for _, found := range s.scan.jobs {
			if j := s.jobs[found.jobRun]; !j.settled && (job == nil || j.failures < job.failures) {
				cgroup, job = found, j
			}
		}
		if job == nil {
			return
		}
		if !s.scan.installed {
			s.warn(warnNoScontrol)
			return
		}
		job.settled = true
		s.pace.begin()
		go func() {
			grant, err := s.controller.grantOf(ctx, &cgroup)
			s.replies <- slurmReply{cgroup.id, job, grant, err}
		}()
	}
}

func (s *slurm) take(ctx context.Context, reply slurmReply) {
	failed := errors.Is(reply.err, errNoAnswer)
	s.pace.end(time.Now(), failed)
	switch {
	case reply.err == nil:
		reply.job.grant = reply.grant
	case ctx.Err() != nil || errors.Is(reply.err, errEnded):
	case failed:
		reply.job.settled = false
		reply.job.failures++
		if time.Since(s.failed) > outageGap {
			s.log.Warn(warnNoAnswer, zap.Error(reply.err))
		}
		s.failed = time.Now()
	case errors.Is(reply.err, errHidden):
		s.warn(warnHidden, zap.String("job", reply.id))
	default:
		s.unplaced(reply.id, reply.err)
	}
}

func (s *slurm) publish() {
	answer := &slurmAnswer{}
	if s.scanned.Sub(s.scan.at) <= scanGrace {
		answer = &slurmAnswer{scanned: s.scan.at, jobs: make([]answeredJob, len(s.scan.jobs)), unplaced: s.unplaced}
		for i, found := range s.scan.jobs {
			answer.jobs[i] = answeredJob{found, s.jobs[found.jobRun].grant}
		}
	}
	s.setLatest(answer)
	// A scan has been tried once its questions have been answered or put off.
	if s.pace.asking == 0 {
		s.noteTried(s.scanned)
	}
}

func (s *slurm) unplaced(job string, err error) {
	s.warn(warnUnplaced, zap.String("job", job), zap.Error(err))
}

func (s *slurm) warn(message string, fields ...zap.Field) {
	if _, warned := s.warned.Swap(message, true); !warned {
		s.log.Warn(message, fields...)
	}
}

// pace limits the questions that the controller gets from this node.
type pace struct {
	asking int
	// asked counts the questions since window.
	asked  int
	window time.Time
	// backOff is 0 while the controller answers. Otherwise one question at a time is asked, from resume on.
	backOff time.Duration
	resume  time.Time
}

func (p *pace) allows(now time.Time) bool {
	if now.Sub(p.window) >= questionWindow {
		p.window, p.asked = now, 0
	}
	if p.backOff > 0 {
		return p.asking == 0 && !now.Before(p.resume)
	}
	return p.asking < maxAsking && p.asked < maxQuestions
}

func (p *pace) begin() { p.asking, p.asked = p.asking+1, p.asked+1 }

func (p *pace) end(now time.Time, failed bool) {
	p.asking--
	switch {
	case !failed:
		p.backOff = 0
	case !now.Before(p.resume): // Questions that fail together count once.
		p.backOff = min(max(2*p.backOff, firstBackOff), maxBackOff)
		p.resume = now.Add(p.backOff)
	}
}
