package allocation

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"
	podsapi "k8s.io/kubelet/pkg/apis/pods/v1alpha1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation/kubelettest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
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

func TestUnusableSocketGivesOneWarning(t *testing.T) {
	usual := kubeletTimeout
	t.Cleanup(func() { kubeletTimeout = usual })
	replying := func(content []byte) grpc.StreamHandler {
		return func(_ any, stream grpc.ServerStream) error {
			return stream.SendMsg(&podsapi.ListPodsResponse{Pods: [][]byte{content}}) // Both replies have their pods in field 1.
		}
	}
	for name, c := range map[string]struct {
		handler grpc.StreamHandler
		timeout time.Duration
		cause   string
	}{
		"slow":            {func(_ any, stream grpc.ServerStream) error { <-stream.Context().Done(); return stream.Context().Err() }, 20 * time.Millisecond, "Deadline"},
		"huge":            {replying(make([]byte, maxReply)), usual, "larger than max"},
		"garbled":         {replying([]byte("\xff" + kubelettest.Secret)), usual, ""},
		"unknown version": {func(any, grpc.ServerStream) error { return status.Error(codes.Unimplemented, "unknown service") }, usual, "Unimplemented"},
	} {
		for _, socket := range []string{kubelettest.PodResourcesSocket, kubelettest.PodsSocket} {
			t.Run(name+"/"+filepath.Base(socket), func(t *testing.T) {
				n := newKubeNode(t, withPlaceholders(kubelettest.Tenant("p", "a", "0.5"), testPod{Name: "plain", IDs: []string{podGPU(2)}})...)
				n.Serve(socket, func(*grpc.Server) {}, grpc.UnknownServiceHandler(c.handler))
				kubeletTimeout = c.timeout
				if socket == kubelettest.PodsSocket {
					assert.Equal(t, Unresolved, n.standing("p"))
					assert.Equal(t, holders{"plain": "whole"}, n.holders(2))
				} else {
					ctx, cancel := context.WithCancel(t.Context())
					source := StartKubelet(ctx, proc.Root(n.Root), DefaultKubeletSocket, n.log)
					for range 2 {
						asked := time.Now()
						source.Refresh()
						source.Await(ctx, asked)
					}
					assert.Zero(t, source.Latest().Time())
					cancel()
					source.Wait(t.Context())
				}
				require.Equal(t, 1, n.warnings.Len())
				assert.Contains(t, n.warnings.All()[0].ContextMap()["error"], c.cause)
			})
		}
	}
}

func TestClientKeepsItsConnectionUntilTheKubeletRestarts(t *testing.T) {
	n := newKubeNode(t, testPod{Name: "p"})
	server, client := n.ServePodResources(), kubeletClient{socket: n.Path(kubelettest.PodResourcesSocket)}
	defer client.close()
	ask := func() *grpc.ClientConn {
		pods, err := client.listPodResources(t.Context())
		require.NoError(t, err)
		require.Len(t, pods, 1)
		return client.conn
	}
	first := ask()
	require.Same(t, first, ask())

	server.Stop()
	first.WaitForStateChange(t.Context(), connectivity.Ready)
	n.ServePodResources()
	assert.NotSame(t, first, ask())
}

// BenchmarkPodResources is a call that lists 64 pods. It includes the work of the made-up kubelet.
func BenchmarkPodResources(b *testing.B) {
	var pods []testPod
	for i := range 64 {
		pods = append(pods, testPod{Name: fmt.Sprint("pod-", i), IDs: []string{podGPU(i % 8)}})
	}
	n := newKubeNode(b, pods...)
	n.ServePodResources()
	client := kubeletClient{socket: n.Path(kubelettest.PodResourcesSocket)}
	defer client.close()
	began := processCPU(b)
	for b.Loop() {
		_, err := client.listPodResources(b.Context())
		require.NoError(b, err)
	}
	b.ReportMetric((processCPU(b)-began).Seconds()*1e3/float64(b.N), "cpu-ms/op")
}
