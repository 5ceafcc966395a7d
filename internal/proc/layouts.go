package proc

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// These know how the schedulers and LXC name their cgroups. Each takes one segment of a path and those above it, and
// returns "" if the segment is not that of a job or container.

var (
	slurmSegment     = regexp.MustCompile(`^slurm(?:_.+)?$|slurmstepd\.scope$`)
	slurmUserSegment = regexp.MustCompile(`^uid_([0-9]{1,10})$`)
	slurmJobSegment  = regexp.MustCompile(`^(?:job_([0-9]{1,10})|(s[0-9A-HJKMNP-TV-Z]{13}))$`)
	pbsJobID         = regexp.MustCompile(`^[0-9]+(?:\[[0-9]+\])?(?:\.[\w.-]+)?$`)
	lsfJobSegment    = regexp.MustCompile(`^job\.([0-9]+(?:\[[0-9]+\])?)\.[0-9]+\.[0-9]+$`)
	nomadTaskSegment = regexp.MustCompile(`^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\..`)
)

// ancestor returns the segment that is so many levels up, or "".
func ancestor(above []string, levels int) string {
	if levels > len(above) {
		return ""
	}
	return above[len(above)-levels]
}

// slurmJob returns a job's id or SLUID, and under cgroup v1 its user's id.
func slurmJob(above []string, segment string) (job, user string) {
	m := slurmJobSegment.FindStringSubmatch(segment)
	if m == nil {
		return "", ""
	}
	parent := ancestor(above, 1)
	if uid := slurmUserSegment.FindStringSubmatch(parent); uid != nil {
		parent, user = ancestor(above, 2), uid[1]
	}
	if !slurmSegment.MatchString(parent) {
		return "", ""
	}
	return m[1] + m[2], user
}

func otherJob(above []string, segment string) (device.WorkloadKind, string) {
	if id := pbsJob(above, segment); id != "" {
		return device.WorkloadPBSJob, id
	}
	if id := lsfJob(above, segment); id != "" {
		return device.WorkloadLSFJob, id
	}
	return device.WorkloadNomadTask, nomadTask(above, segment)
}

// pbsJob knows <prefix>.service/jobid/<id>, cgroup v2's pbs_jobs.service/jobs/<id>, and the older pbspro/<id> and
// pbspro.slice/pbspro-<escaped id>.slice. A cgroup that PBS could not remove gets the suffix .orphan.
func pbsJob(above []string, segment string) string {
	parent := ancestor(above, 1)
	service, inService := strings.CutSuffix(ancestor(above, 2), ".service")
	switch {
	case inService && parent == "jobid", inService && parent == "jobs" && strings.HasPrefix(service, "pbs"), parent == "pbspro":
	case parent == "pbspro.slice":
		escaped := strings.TrimSuffix(strings.TrimPrefix(segment, "pbspro-"), ".slice")
		segment, _ = strconv.Unquote(`"` + escaped + `"`) // systemd escapes as Go does, and an error leaves "".
	default:
		return ""
	}
	return pbsJobID.FindString(strings.TrimSuffix(segment, ".orphan"))
}

// lsfJob knows lsf/<cluster>/job.<id>.<number>.<time>. The id of an array's element is as in 42[2].
func lsfJob(above []string, segment string) string {
	if m := lsfJobSegment.FindStringSubmatch(segment); m != nil && ancestor(above, 2) == "lsf" {
		return m[1]
	}
	return ""
}

// nomadTask knows <allocation>.<task>.scope anywhere below nomad.slice, and cgroup v1's <allocation>.<task> below nomad.
func nomadTask(above []string, segment string) string {
	switch {
	case !nomadTaskSegment.MatchString(segment):
	case slices.Contains(above, "nomad.slice"):
		return strings.TrimSuffix(segment, ".scope")
	case slices.Contains(above, "nomad"):
		return segment
	}
	return ""
}

// lxcName knows lxc.payload.<name>, which LXD and Incus have too, the older lxc.payload/<name>, and lxc/<name>, which
// Proxmox has kept. A container's monitor is in lxc.monitor, and is no part of it.
func lxcName(above []string, segment string) string {
	if parent := ancestor(above, 1); parent == "lxc" || parent == "lxc.payload" {
		return segment
	}
	if name, ok := strings.CutPrefix(segment, "lxc.payload."); ok {
		return name
	}
	return ""
}
