package device

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIgnoredIsReadAsPeopleTypeIt(t *testing.T) {
	want := Ignored{Conditions: []ConditionName{ConditionPCIeSlow}, XIDs: []int{63, 119}, SXIDs: []int{20034}}
	for _, entries := range [][]string{
		{"pcie_link_slow", "63", "119", "20034"},
		{" PCIe-Link-Slow\r", "XID 63", "xid_119", "SXid: 20034"},
		{"pcie_link_slow, 063; Xid119,sxid 20034,"},
		{"pcie_link_slow 63 XID 119 20034"},
	} {
		got, err := ParseIgnored(entries)
		require.NoError(t, err, entries)
		require.Equal(t, want, got, entries)
	}
	for _, bad := range []string{"pcie_slow", "-63", "6.3", "63-79", "NumConditions", "xid", "0", "XID 20034"} {
		_, err := ParseIgnored([]string{bad})
		require.ErrorContains(t, err, `"`+bad+`" is neither`)
	}
}
