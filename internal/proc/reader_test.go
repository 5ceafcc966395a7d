package proc

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

func newReader(limit *ReadLimit) (*Reader[int, int], *observer.ObservedLogs) {
	core, logs := observer.New(zap.WarnLevel)
	return &Reader[int, int]{Limit: limit, Path: strconv.Itoa, Log: zap.New(core)}, logs
}

func keysFrom(first, count int) (keys []int) {
	for i := range count {
		keys = append(keys, first+i)
	}
	return keys
}

func countOK(results []Result[int]) int {
	return len(slices.DeleteFunc(results, func(r Result[int]) bool { return !r.OK }))
}

func TestBlockedReadCostsOneWaitAndOneWarningAndNoOtherResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, hang, began := &ReadLimit{Max: 4}, make(chan struct{}), time.Now()
		var started atomic.Int32
		read := func(i int) int {
			if i == 0 {
				started.Add(1)
				<-hang
			}
			return 10 + i
		}
		r, logs := newReader(limit)
		reloaded, _ := newReader(limit)
		for _, reader := range []*Reader[int, int]{r, r, r, reloaded} {
			require.Equal(t, []Result[int]{{}, {Value: 11, OK: true}}, reader.Read(t.Context(), keysFrom(0, 2), read))
		}
		require.Equal(t, blocking.FileTimeout, time.Since(began))
		require.EqualValues(t, 1, started.Load())
		require.Equal(t, 1, logs.FilterField(zap.String("path", "0")).Len())

		close(hang)
		r.Wait(t.Context())
		require.Equal(t, Result[int]{Value: 10, OK: true, Late: true}, r.Read(t.Context(), keysFrom(0, 2), read)[0])
		require.Equal(t, Result[int]{Value: 10, OK: true}, r.Read(t.Context(), keysFrom(0, 2), read)[0])
		require.Empty(t, limit.blocked)
	})
}

func TestBlockedReadsStayBoundedWhileKeysAndReadersComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, hang := &ReadLimit{Max: 4}, make(chan struct{})
		var started atomic.Int32
		read := func(int) int { started.Add(1); <-hang; return 0 }
		for round := range 100 {
			r, logs := newReader(limit)
			require.Zero(t, countOK(r.Read(t.Context(), keysFrom(10*round, 10), read)))
			require.Equal(t, 1, logs.Len())
		}
		require.EqualValues(t, 4, started.Load())

		close(hang)
		synctest.Wait()
		r, _ := newReader(limit)
		require.Equal(t, 10, countOK(r.Read(t.Context(), keysFrom(0, 10), read)))
	})
}

func TestSlowLookupsShareOneWaitAndArriveLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit, began := &ReadLimit{Max: 4}, time.Now()
		r, _ := newReader(limit)
		slow := func(int) int { time.Sleep(time.Second); return 7 }
		require.Zero(t, countOK(r.Read(t.Context(), keysFrom(0, 20), slow)))
		require.Equal(t, 2*blocking.FileTimeout, time.Since(began))
		require.Len(t, r.behind, 2)
		time.Sleep(time.Second)
		require.Equal(t, 7, r.Read(t.Context(), keysFrom(0, 1), slow)[0].Value)
		r.Wait(t.Context())
	})
}

func TestEveryKeyIsReadInTurnWhenThereIsNoTimeForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, logs := newReader(&ReadLimit{Max: 4})
		read := map[int]bool{}
		for range 4 {
			began := time.Now()
			slow := func(int) int { time.Sleep(90 * time.Millisecond); return 0 }
			for i, result := range r.Read(t.Context(), keysFrom(0, 20), slow) {
				if result.OK {
					read[i] = true
				}
			}
			require.Equal(t, 2*blocking.FileTimeout, time.Since(began))
			r.Wait(t.Context())
		}
		require.Len(t, read, 20)
		require.Equal(t, 1, logs.Len())
	})
}

func TestReadEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, logs := newReader(&ReadLimit{Max: 4})
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		began := time.Now()
		require.Zero(t, countOK(r.Read(ctx, keysFrom(0, 3), func(int) int { time.Sleep(time.Second); return 0 })))
		require.Equal(t, time.Millisecond, time.Since(began))
		require.Zero(t, logs.Len())
		r.Wait(t.Context())
	})
}
