package workload

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSlowLookupsShareOneWaitAndArriveLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, left, began := make(lanes, 4), fullPatience, time.Now()
		slow := func() string {
			time.Sleep(400 * time.Millisecond)
			return "name"
		}
		lookups := make([]lookup[string], 64)
		for i := range lookups {
			_, ok := lookups[i].get(in, &left, slow)
			require.False(t, ok)
		}
		require.Equal(t, time.Duration(fullPatience), time.Since(began))
		require.Len(t, in, 4)
		time.Sleep(time.Second)
		name, _ := lookups[0].get(in, &left, slow)
		require.Equal(t, "name", name)
	})
}
