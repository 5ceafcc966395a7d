package allocation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// DefaultKubeletSocket is where a kubelet with default settings listens.
const DefaultKubeletSocket = "/var/lib/kubelet/pod-resources/kubelet.sock"

const (
	kubeletTimeout = 10 * time.Second
	// maxReply is far above gRPC's 4 MiB, which a node with many pods exceeds.
	maxReply = 64 << 20
	// kubeletGrace is how long the last answer is used after the kubelet stops answering, as it does in a restart.
	kubeletGrace = time.Minute
)

// KubeletRemedy says what asking the kubelet needs.
const KubeletRemedy = "Check that the kubelet is up. Only root may open its socket: " +
	"use the DaemonSet, or give the service the add-on kubelet."

// kubeletAllocations has the allocations of each device id.
type kubeletAllocations map[string][]Allocation

type kubeletAnswer struct {
	kubeletAllocations
	asked time.Time
}

func (a kubeletAnswer) Time() time.Time { return a.asked }

// kubelet is the Source that asks the kubelet's pod-resources socket.
type kubelet struct {
	socket string
	log    *zap.Logger
	wake   chan struct{}
	done   chan struct{}

	// mu guards all following fields.
	mu     sync.Mutex
	latest kubeletAnswer
	// tried is when the last question that has been answered or has failed was asked. next is closed when that changes.
	tried time.Time
	next  chan struct{}
}

// StartKubelet returns a Source that asks the kubelet at this socket under the root directory, until ctx ends.
func StartKubelet(ctx context.Context, root proc.Root, socket string, log *zap.Logger) Source {
	k := &kubelet{socket: root.Path(socket), log: log, wake: make(chan struct{}, 1), done: make(chan struct{})}
	k.next = make(chan struct{})
	k.Refresh()
	go k.run(ctx)
	return k
}

func (*kubelet) Kind() device.WorkloadKind { return device.WorkloadPod }

func (k *kubelet) Refresh() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *kubelet) Await(ctx context.Context, since time.Time) {
	for ctx.Err() == nil {
		k.mu.Lock()
		tried, next := k.tried, k.next
		k.mu.Unlock()
		if !tried.Before(since) {
			return
		}
		blocking.Wait(ctx, next)
	}
}

func (k *kubelet) Latest() Answer {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.latest
}

func (k *kubelet) Wait(ctx context.Context) { blocking.Wait(ctx, k.done) }

func (k *kubelet) run(ctx context.Context) {
	defer close(k.done)
	var failingSince device.Opt[time.Time]
	warned := false
	for {
		select {
		case <-k.wake:
		case <-ctx.Done():
			return
		}
		asked := time.Now()
		found, err := listAllocations(ctx, k.socket)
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
		k.mu.Lock()
		if failingSince.OK = err != nil; err == nil {
			k.latest = kubeletAnswer{found, asked}
		} else if time.Since(failingSince.Value) > kubeletGrace {
			k.latest = kubeletAnswer{}
		}
		close(k.next)
		k.tried, k.next = asked, make(chan struct{})
		k.mu.Unlock()
	}
}

// CheckKubelet says why the pod-resources socket gives no allocations, if it does not.
func CheckKubelet(ctx context.Context, socket string) error {
	_, err := listAllocations(ctx, socket)
	return err
}

func listAllocations(ctx context.Context, socket string) (kubeletAllocations, error) {
	// Most hosts have no kubelet, and this costs far less than a connection that fails.
	if err := statSocket(ctx, socket); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	dial := func(ctx context.Context, _ string) (net.Conn, error) { return dialSocket(ctx, socket) }
	// gRPC logs a warning for every connection that it cannot make, so the socket is tried first.
	probe, err := dial(ctx, socket)
	if err != nil {
		return nil, err
	}
	_ = probe.Close() // Nothing was sent.
	conn, err := grpc.NewClient("passthrough:///kubelet",
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(dial))
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }() // The answer has come by then.
	reply, err := podresources.NewPodResourcesListerClient(conn).List(ctx, &podresources.ListPodResourcesRequest{},
		grpc.MaxCallRecvMsgSize(maxReply))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", socket, err)
	}
	return allocationsIn(reply), nil
}

func allocationsIn(reply *podresources.ListPodResourcesResponse) kubeletAllocations {
	all := kubeletAllocations{}
	for _, pod := range reply.GetPodResources() {
		for _, container := range pod.GetContainers() {
			for _, devices := range container.GetDevices() {
				for _, id := range devices.GetDeviceIds() {
					if id = deviceID(id); id == "" {
						continue
					}
					names := device.PodNames{
						Namespace: device.Text(pod.GetNamespace(), device.MaxName),
						Pod:       device.Text(pod.GetName(), device.MaxName),
						Container: device.Text(container.GetName(), device.MaxName),
					}
					// A container can have several replicas of one time-sliced GPU.
					if listed := all[id]; len(listed) == 0 || listed[len(listed)-1].Workload.PodNames != names {
						all[id] = append(listed, Allocation{Workload: podIdentity(names, "")})
					}
				}
			}
		}
	}
	return all
}

// deviceID returns "" for a device that is no GPU. It drops the replica from a time-sliced GPU's id: "::2" from NVIDIA's
// plugin, "/vgpu2" from GKE's. It keeps the "-2" of HAMi and similar plugins so that their ids match no device, because
// those ids only count slots and the pod may be on any GPU.
func deviceID(id string) string {
	if !strings.HasPrefix(id, "GPU-") && !strings.HasPrefix(id, "MIG-") && !strings.HasPrefix(id, "nvidia") {
		return ""
	}
	id, _, _ = strings.Cut(id, "::")
	id, _, _ = strings.Cut(id, "/vgpu")
	return id
}

// Standing goes by the container's names.
func (a kubeletAllocations) Standing(workload *device.WorkloadIdentity) Standing {
	for _, given := range a {
		for i := range given {
			if given[i].Workload.PodNames == workload.PodNames {
				return HasDevices
			}
		}
	}
	return NotListed
}

// Of returns the containers that have the device, by its UUID or by GKE's name for it.
func (a kubeletAllocations) Of(dev *device.Device, _ []device.Device) []Allocation {
	minor, known := dev.Minor.Get()
	// GKE names a GPU instance, and its first compute instance stands for it.
	hasGKEName := known && (dev.Kind != device.MIG || dev.Instance.First)
	if len(a) == 0 || !hasGKEName {
		return a[dev.UUID]
	}
	name := fmt.Sprint("nvidia", minor)
	if mig := dev.Instance; dev.Kind == device.MIG {
		name = fmt.Sprint(name, "/gi", mig.GPUInstance)
	}
	return slices.Concat(a[dev.UUID], a[name])
}
