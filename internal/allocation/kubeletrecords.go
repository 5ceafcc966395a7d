package allocation

import (
	"context"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// kubeletRecords completes the kubelet's list of pods from the records of whoever handed out their devices. Each is
// read only while a pod needs it.
type kubeletRecords struct {
	plugins      *devicePlugins
	claims       *draClaims
	kai          *kai
	memoryTotals sync.Map
}

func newKubeletRecords(root proc.Root, socket string, log *zap.Logger) *kubeletRecords {
	dir := filepath.Dir(filepath.Dir(socket)) // the kubelet's --root-dir
	return &kubeletRecords{plugins: newDevicePlugins(root, log), claims: newDRAClaims(dir, log), kai: newKAI(root, dir, log)}
}

// mayBeGPU reports whether a resource or a DRA driver of this name may hand out GPUs in a way that is not known here.
func mayBeGPU(name string) bool {
	return strings.Contains(name, "gpu") || strings.Contains(name, "cuda")
}

func (r *kubeletRecords) answer(ctx context.Context, pods []*podresources.PodResources, asked time.Time) *kubeletAnswer {
	containers := make([]*container, 0, len(pods))
	for _, pod := range pods {
		names := podNames(pod.GetNamespace(), pod.GetName())
		for _, listed := range pod.GetContainers() {
			names.Container = device.Text(listed.GetName(), device.MaxName)
			containers = append(containers, &container{names: names, listed: listed, standing: HasNoDevice})
		}
	}
	r.plugins.resolve(ctx, containers)
	r.claims.resolve(ctx, containers)
	containers = r.kai.resolve(ctx, containers, asked)
	return newKubeletAnswer(containers, asked, &r.memoryTotals)
}

func podNames(namespace, pod string) device.PodNames {
	return device.PodNames{Namespace: device.Text(namespace, device.MaxName), Pod: device.Text(pod, device.MaxName)}
}

// lastingFault logs a fault once for as long as it lasts.
type lastingFault struct {
	log     *zap.Logger
	message string
	logged  bool
}

// report takes the outcome of each attempt.
func (f *lastingFault) report(ctx context.Context, err error) {
	if err != nil && !f.logged && ctx.Err() == nil {
		f.log.Warn(f.message, zap.Error(err))
	}
	f.logged = err != nil
}
