package allocation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// DefaultKubeletSocket is where a kubelet with default settings listens.
const DefaultKubeletSocket = "/var/lib/kubelet/pod-resources/kubelet.sock"

// kubeletTimeout is shortened by tests.
var kubeletTimeout = 10 * time.Second

const (
	// maxReply is far above gRPC's 4 MiB, which a node with many pods exceeds.
	maxReply = 64 << 20
	// kubeletGrace is how long the last answer is used after the kubelet stops answering, as it does in a restart.
	kubeletGrace = time.Minute
)

// KubeletRemedy says what asking the kubelet needs.
const KubeletRemedy = "Check that the kubelet is up. Only root may open its socket: " +
	"use the DaemonSet, or give the service the add-on kubelet."

// kubelet is the Source that asks the kubelet's pod-resources socket.
type kubelet struct {
	*background
	socket string
	// records belongs to the goroutine that asks.
	records *kubeletRecords
	log     *zap.Logger
}

// StartKubelet returns a Source that asks the kubelet at this socket under the root directory, until ctx ends.
func StartKubelet(ctx context.Context, root proc.Root, socket string, log *zap.Logger) Source {
	k := &kubelet{background: newBackground(&kubeletAnswer{}), socket: root.Path(socket), log: log}
	k.records = newKubeletRecords(root, k.socket, log)
	go k.run(ctx)
	return k
}

func (*kubelet) Kind() device.WorkloadKind { return device.WorkloadPod }

func (k *kubelet) run(ctx context.Context) {
	defer close(k.done)
	client := kubeletClient{socket: k.socket}
	defer client.close()
	var failingSince device.Opt[time.Time]
	warned := false
	for {
		select {
		case <-k.wake:
		case <-ctx.Done():
			return
		}
		asked := time.Now()
		var answer *kubeletAnswer
		pods, err := client.listPodResources(ctx)
		if err == nil {
			answer = k.records.answer(ctx, pods, asked)
		}
		if err != nil && !failingSince.OK {
			failingSince.Value = time.Now()
		}
		if err == nil {
			warned = false
		} else if !warned && !errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil {
			warned = true
			k.log.Warn("The kubelet gives no allocations, so a pod that holds a GPU and runs nothing on it is not seen. "+
				KubeletRemedy, zap.Error(err))
		}
		if failingSince.OK = err != nil; err == nil {
			k.setLatest(answer)
		} else if time.Since(failingSince.Value) > kubeletGrace {
			k.setLatest(&kubeletAnswer{})
		}
		k.noteTried(asked)
	}
}

// CheckKubelet says why the pod-resources socket gives no allocations, if it does not.
func CheckKubelet(ctx context.Context, socket string) error {
	client := kubeletClient{socket: socket}
	defer client.close()
	_, err := client.listPodResources(ctx)
	return err
}

// kubeletClient makes gRPC calls on one of the kubelet's sockets. It keeps its connection for as long as that works, since
// a new one costs as much as a call. It belongs to one goroutine.
type kubeletClient struct {
	socket string
	conn   *grpc.ClientConn
}

func (c *kubeletClient) listPodResources(ctx context.Context) ([]*podresources.PodResources, error) {
	var reply podresources.ListPodResourcesResponse
	err := c.call(ctx, podresources.PodResourcesLister_List_FullMethodName, &podresources.ListPodResourcesRequest{}, &reply)
	return reply.GetPodResources(), err
}

func (c *kubeletClient) call(ctx context.Context, method string, request, reply proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	if c.conn == nil || c.conn.GetState() != connectivity.Ready {
		if err := c.connect(ctx); err != nil {
			return err
		}
	}
	if err := c.conn.Invoke(ctx, method, request, reply, grpc.MaxCallRecvMsgSize(maxReply)); err != nil {
		c.close()
		return fmt.Errorf("%s: %w", c.socket, err)
	}
	return nil
}

func (c *kubeletClient) connect(ctx context.Context) error {
	c.close()
	// Most hosts have no kubelet, and this costs far less than a connection that fails.
	if err := statSocket(ctx, c.socket); err != nil {
		return err
	}
	// gRPC logs a warning for every connection that it cannot make, so the socket is tried first.
	probe, err := dialSocket(ctx, c.socket)
	if err != nil {
		return err
	}
	_ = probe.Close() // Nothing was sent.
	c.conn, err = grpc.NewClient("passthrough:///kubelet", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dialSocket(ctx, c.socket) }))
	return err
}

func (c *kubeletClient) close() {
	if c.conn != nil {
		_ = c.conn.Close() // No call is under way.
		c.conn = nil
	}
}
