package history

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzSavedCounters(f *testing.F) {
	f.Add(`{"ledger":{"devices":[{"key":"GPU-a"}],"gpus":[{"unattributed":5}],"capacities":[{"at":9,"since":1,"unallocated":4}],` +
		`"meters":[{"at":9}],"workloads":[{"kind":"user","id":"ada","accounts":[{"since":2,"held":4,"busy":-1,` +
		`"stalled":-2,"activity":{"measured":4,"sm":-3}},{"device":7}]}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var saved counters
		if json.Unmarshal([]byte(text), &saved) != nil {
			return
		}
		for _, h := range (&Reader{segments: &segments{}, saved: saved.totals()}).Holdings() {
			for s := range h.Spans() {
				require.True(t, s.To.After(s.From), s)
				require.GreaterOrEqual(t, min(s.GPUTime.Value, s.BusyTime.Value, s.Energy.Value, s.Unmeasured), 0.0)
				require.GreaterOrEqual(t, min(s.Stalled.Value, s.Activity.Measured, s.Activity.SM, s.Activity.Tensor, s.Activity.FLOP), 0.0)
				require.LessOrEqual(t, s.Unmeasured, s.GPUTime.Value)
			}
		}
	})
}
