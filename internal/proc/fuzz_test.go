package proc

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func FuzzParseCgroups(f *testing.F) {
	for _, forms := range cgroupForms {
		f.Add("0::" + fill(forms[0]))
	}
	f.Fuzz(func(t *testing.T, content string) {
		p := parseCgroups(content, innermost)
		require.Contains(t, []int{0, 64}, len(p.ContainerID))
		require.Contains(t, content, p.ContainerID)
		require.Contains(t, content, p.Job)
		require.True(t, utf8.ValidString(p.Unit+p.Name))
		require.True(t, strings.HasPrefix(p.Leaf, p.Top))
		name := map[device.WorkloadKind]string{
			device.WorkloadContainer: p.ContainerID + p.Name, device.WorkloadService: p.Unit, device.WorkloadUser: "user",
			device.WorkloadSlurmJob: p.Job, device.WorkloadPBSJob: p.Name, device.WorkloadLSFJob: p.Name, device.WorkloadNomadTask: p.Name,
		}
		require.NotEmpty(t, name[p.Kind])
	})
}

// Whatever the owner of a job, an LXC container or a rootless container names below it, the bill stays that owner's.
func FuzzCgroupsBelowAWorkload(f *testing.F) {
	for _, forms := range cgroupForms {
		f.Add(fill(forms[0]))
	}
	f.Fuzz(func(t *testing.T, below string) {
		for _, top := range []string{
			"/slurm/uid_1000/job_7", "/pbs_jobs.service/jobid/7.head", "/lsf/c/job.7.1.1", fill("/nomad.slice/<uid>.t.scope"), "/lxc/gamma",
		} {
			want, got := parseCgroupPath(top, innermost), parseCgroupPath(top+"/"+below, innermost)
			got.Leaf, got.ContainerID = want.Leaf, ""
			require.Equal(t, want, got)
		}
		got := parseCgroupPath("/user.slice/user-7.slice/user@7.service/"+below, innermost)
		require.True(t, got.Delegated && got.PodUID == "")
		require.True(t, got.Kind == device.WorkloadUser || got.Kind == device.WorkloadContainer && got.UID == device.Some[uint64](7))
	})
}

func FuzzParseStat(f *testing.F) {
	f.Add([]byte("7 (a) b) S 1 1 1 0 -1 0 0 0 0 0 10 20 0 0 20 0 1 0 250 1000 3 0\n"))
	f.Fuzz(func(t *testing.T, line []byte) {
		if s, ok := parseStat(line); ok {
			require.Contains(t, string(line), "("+s.Comm+")")
			require.True(t, s.usage.CPU >= 0 && s.usage.Resident >= 0 && s.Parent >= 0)
		}
	})
}
