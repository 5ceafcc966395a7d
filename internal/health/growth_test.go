package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestGrowthOfACounterAgainstAThreshold(t *testing.T) {
	type reading struct{ second, value float64 }
	tenAMinute, one := threshold{10, time.Minute}, threshold{1, time.Minute}
	for name, c := range map[string]struct {
		limit    threshold
		readings []reading
		want     outcome
	}{
		"a count from before":       {one, []reading{{0, 200}}, noEvidence},
		"which then stands":         {one, []reading{{0, 200}, {10, 200}}, absent},
		"reached at once":           {tenAMinute, []reading{{0, 5}, {10, 15}}, present},
		"one short":                 {tenAMinute, []reading{{0, 5}, {10, 9}, {20, 14}}, absent},
		"added up":                  {tenAMinute, []reading{{0, 0}, {10, 4}, {30, 8}, {60, 10}}, present},
		"too slow":                  {tenAMinute, []reading{{0, 0}, {10, 4}, {40, 8}, {70, 12}}, absent},
		"over":                      {tenAMinute, []reading{{0, 0}, {10, 50}, {70, 50}}, absent},
		"gathered over a gap":       {tenAMinute, []reading{{0, 0}, {3600, 200}}, absent},
		"one error in a gap":        {one, []reading{{0, 0}, {3600, 1}}, present},
		"reset":                     {one, []reading{{0, 200}, {10, 3}}, absent},
		"growing after a reset":     {one, []reading{{0, 200}, {10, 3}, {20, 4}}, present},
		"one bad answer of 0":       {one, []reading{{0, 200}, {10, 0}, {20, 200}}, absent},
		"saturated":                 {one, []reading{{0, 255}, {10, 255}}, noEvidence},
		"saturated long since then": {one, []reading{{0, 250}, {10, 255}, {900, 255}}, noEvidence},
	} {
		var g growth
		var got outcome
		for _, r := range c.readings {
			got = g.observe(second(r.second), r.value, 255, c.limit)
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestSteadyBackgroundErrorsNeverAddUpAtAnyInterval(t *testing.T) {
	for _, interval := range []float64{0.1, 10, 300} {
		var slow, fast growth
		for i := range 5000 {
			at, limit := float64(i)*interval, threshold{120, time.Hour}
			require.NotEqual(t, present, slow.observe(second(at), float64(int(at/36)), 0, limit), "%v s", at)
			if reached := fast.observe(second(at), float64(int(at/24)), 0, limit); at > 3600 {
				require.Equal(t, present, reached, "%v s", at)
			}
		}
		require.LessOrEqual(t, len(slow.recent), mostIncreases)
	}
}

func TestEveryConditionHasARule(t *testing.T) {
	for name := range device.NumConditions {
		require.NotNil(t, rules[name].check, name)
	}
}
