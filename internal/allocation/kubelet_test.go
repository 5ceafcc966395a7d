package allocation

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

func TestWaitJoinsACallToAKubeletThatNeverAnswers(t *testing.T) {
	dir, err := os.MkdirTemp("", "kubelet") //nolint:usetesting // t.TempDir is too long for a socket's path.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	socket := filepath.Join(dir, "sock")
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })

	others := goleak.IgnoreCurrent()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	source := StartKubelet(ctx, "/", socket, zap.NewNop())
	for spoken := false; !spoken; {
		conn, err := listener.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, conn.Close()) })
		_, err = io.ReadFull(conn, make([]byte, 1))
		spoken = err == nil
	}
	cancel()
	source.Wait(t.Context())
	require.True(t, blocking.Closed(source.(*kubelet).done))
	goleak.VerifyNone(t, others)
}

func TestSocketWhosePathBlocksIsAWarningAndHoldsUpNoStop(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "sock")
	synctest.Test(t, func(t *testing.T) {
		hang := make(chan struct{})
		defer close(hang)
		require.ErrorIs(t, onSocket(t.Context(), socket, func() error { <-hang; return nil }), errSocketBlocked)

		core, logs := observer.New(zap.WarnLevel)
		ctx, cancel := context.WithCancel(t.Context())
		source := StartKubelet(ctx, "/", socket, zap.New(core))
		synctest.Wait()
		source.Refresh()
		synctest.Wait()
		require.Equal(t, 1, logs.Len())
		cancel()
		source.Wait(t.Context())
	})
}
