package blocking

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func callForASecond(r *Runner, f func() int) (int, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return Call(ctx, r, f)
}

func TestHangCostsOneWaitAndOneGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runner Runner
		hang, started, began := make(chan struct{}), make(chan struct{}, 5), time.Now()
		for range 5 {
			_, ok := callForASecond(&runner, func() int { started <- struct{}{}; <-hang; return 1 })
			require.False(t, ok)
		}
		require.Equal(t, time.Second, time.Since(began))
		require.Len(t, started, 1)
		require.True(t, runner.Stuck())

		close(hang)
		synctest.Wait()
		value, ok := callForASecond(&runner, func() int { return 2 })
		require.True(t, ok)
		require.Equal(t, 2, value, "the late result is dropped")
	})
}

func TestCallersThatOverlapTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			runner  Runner
			callers sync.WaitGroup
		)
		began := time.Now()
		for range 3 {
			callers.Go(func() {
				_, ok := callForASecond(&runner, func() int { time.Sleep(100 * time.Millisecond); return 0 })
				assert.True(t, ok)
			})
		}
		callers.Wait()
		require.Equal(t, 300*time.Millisecond, time.Since(began))
	})
}
