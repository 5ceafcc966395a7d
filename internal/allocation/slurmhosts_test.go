package allocation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHostListsExpandInSlurmsOrder(t *testing.T) {
	for list, want := range map[string]string{
		"n1":                   "n1",
		"n[08-10,3],login":     "n08 n09 n10 n3 login",
		"r[1-2]n[1-2]-ib":      "r1n1-ib r1n2-ib r2n1-ib r2n2-ib",
		"/dev/nvidia[2-3,0-1]": "/dev/nvidia2 /dev/nvidia3 /dev/nvidia0 /dev/nvidia1",
	} {
		names, ok := expandHosts(list)
		assert.True(t, ok, list)
		assert.Equal(t, strings.Fields(want), names)
	}
	for _, list := range []string{"n[", "n[]", "n[3-1]", "n[a]", "n[0-4000000000]", "a[0-999]b[0-999]"} {
		_, ok := expandHosts(list)
		assert.False(t, ok, list)
	}
}

func FuzzSlurmHosts(f *testing.F) {
	f.Add("r[1-2]n[08-10,12],login")
	f.Fuzz(func(t *testing.T, list string) {
		names, ok := expandHosts(list)
		require.LessOrEqual(t, len(names), maxHosts)
		require.True(t, ok || len(names) == 0)
	})
}
