package allocation

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// jobCgroup is the cgroup of a job that has a process on this node, be it only a step daemon.
type jobCgroup struct {
	jobRun
	// id is the job's id as the Resolver finds it for the job's processes: the SLUID where the id cannot be read.
	id string
	// node is Slurm's name for this node, where the path has it.
	node string
}

// jobRun tells one run of a job from all others. A job that is requeued, or gets an old id, has a new directory.
type jobRun struct {
	// job is an id or a SLUID.
	job   string
	dir   string
	inode uint64
}

// cgroupScan is what was under sys/fs/cgroup at one time.
type cgroupScan struct {
	at   time.Time
	jobs []jobCgroup
	err  error
	// parents has the directories in which each slurmd makes the cgroups of its jobs, and installed is true if there is an
	// scontrol. Both were found at searched.
	parents   []string
	installed bool
	searched  time.Time
}

// searchInterval is how often the directories of a further slurmd are looked for.
const searchInterval = time.Minute

// v1Controllers are those that Slurm's plugins use. It has a job's cgroup in each, so one is enough.
var v1Controllers = []string{"freezer", "devices", "cpuset", "memory", "cpuacct"}

var (
	parentName = regexp.MustCompile(`^(?:(?:(.+)_)?slurmstepd\.scope|slurm(?:_(.+))?)$`)
	jobDirName = regexp.MustCompile(`^(?:job_([0-9]{1,10})|(s[0-9A-HJKMNP-TV-Z]{13}))$`)
)

// scanCgroups lists the jobs. Whether those in gpuless are empty is checked only now and then. It can block.
func scanCgroups(root proc.Root, last *cgroupScan, installed func() bool, gpuless map[jobRun]bool) cgroupScan {
	scan := cgroupScan{at: time.Now(), parents: last.parents, installed: last.installed, searched: last.searched}
	// Where Slurm is installed, its first directory may come at any time.
	thorough := scan.at.Sub(last.searched) > searchInterval || last.installed && len(last.parents) == 0
	if thorough {
		scan.parents, scan.installed, scan.searched = findParents(root), installed(), scan.at
	}
	known := make(map[jobRun]*jobCgroup, len(last.jobs))
	for i := range last.jobs {
		known[last.jobs[i].jobRun] = &last.jobs[i]
	}
	for _, parent := range scan.parents {
		for _, run := range scan.runsIn(parent) {
			job := known[run]
			if (thorough || !gpuless[run]) && !populated(run.dir) {
				continue // Slurm's removal of a job's cgroup is only a try (cgroup_p_step_destroy).
			}
			if job == nil || thorough && isSLUID(job.id) {
				job = newJobCgroup(root, parent, run)
			}
			scan.jobs = append(scan.jobs, *job)
		}
	}
	return scan
}

func newJobCgroup(root proc.Root, parent string, run jobRun) *jobCgroup {
	name := parentName.FindStringSubmatch(filepath.Base(parent))
	job := &jobCgroup{jobRun: run, id: run.job, node: name[1] + name[2]}
	if isSLUID(run.job) {
		var daemons []int
		steps, _ := subdirectories(run.dir)
		for _, step := range steps {
			daemons = append(daemons, daemonsOf(filepath.Join(run.dir, step))...)
		}
		job.id = titledID(root, run.job, daemons)
	}
	return job
}

// findParents looks only where users cannot make directories, and so not below their own service managers.
func findParents(root proc.Root) (parents []string) {
	add := func(dir string) {
		names, _ := subdirectories(dir)
		for _, name := range names {
			if parentName.MatchString(name) {
				parents = append(parents, filepath.Join(dir, name))
			}
		}
	}
	top := root.Path("sys/fs/cgroup")
	names, _ := subdirectories(top)
	for _, name := range names {
		if strings.HasSuffix(name, ".slice") {
			add(filepath.Join(top, name))
		}
	}
	for _, controller := range v1Controllers {
		if len(parents) == 0 && slices.Contains(names, controller) {
			add(filepath.Join(top, controller))
		}
	}
	return parents
}

// runsIn returns the jobs' directories in a parent, or under cgroup v1 in its users' directories.
func (s *cgroupScan) runsIn(parent string) (runs []jobRun) {
	names, err := subdirectories(parent)
	if err != nil && !os.IsNotExist(err) {
		s.err = err
	}
	for _, name := range names {
		dir := parent + "/" + name
		if strings.HasPrefix(name, "uid_") {
			runs = append(runs, s.runsIn(dir)...)
		} else if m := jobDirName.FindStringSubmatch(name); m != nil {
			if inode, err := inodeOf(dir); err == nil {
				runs = append(runs, jobRun{job: m[1] + m[2], dir: dir, inode: inode})
			}
		}
	}
	return runs
}

// subdirectories includes links, as cpuacct is.
func subdirectories(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&(fs.ModeDir|fs.ModeSymlink) != 0 {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// populated reports whether a cgroup, or one below it, has a process.
func populated(dir string) bool {
	// This is read for each job in each collection, and os.Open would add it to the poller and remove it again.
	if fd, err := syscall.Open(dir+"/cgroup.events", syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err == nil {
		var events [64]byte
		n, _ := syscall.Read(fd, events[:])
		_ = syscall.Close(fd) // Nothing was written.
		return bytes.Contains(events[:max(n, 0)], []byte("populated 1"))
	}
	if len(bytes.TrimSpace(proc.ReadStart(dir+"/cgroup.procs", 16))) > 0 {
		return true
	}
	children, _ := subdirectories(dir)
	return slices.ContainsFunc(children, func(child string) bool { return populated(dir + "/" + child) })
}
