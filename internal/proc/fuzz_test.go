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
		p := parseCgroups(content)
		require.Contains(t, []int{0, 64}, len(p.ContainerID))
		require.Contains(t, content, p.ContainerID)
		require.Contains(t, content, p.Job)
		require.True(t, utf8.ValidString(p.Unit))
		require.True(t, strings.HasPrefix(p.Leaf, p.Top))
		name := map[device.WorkloadKind]string{device.WorkloadContainer: p.ContainerID, device.WorkloadSlurmJob: p.Job, device.WorkloadService: p.Unit, device.WorkloadUser: "user"}
		require.NotEmpty(t, name[p.Kind])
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
