package allocation

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// kai finds the tenants of the GPUs that the KAI scheduler, or Run:ai, shares out. The kubelet gives such a GPU to a
// placeholder pod, and the tenants have the same group in a label. It belongs to one goroutine.
type kai struct {
	socket string
	// firstSeen has each pod, by UID, as it was when it was first listed. Its owner can change its labels and annotations.
	firstSeen map[string]*kaiPod
	fault     lastingFault
}

func newKAI(kubeletDir string, log *zap.Logger) *kai {
	return &kai{socket: filepath.Join(kubeletDir, "pods-api/pods-api.sock"), fault: lastingFault{
		log: log, message: "The kubelet's Pods API gives no pods, so KAI's new tenants are billed by their processes.",
	}}
}

// isPlaceholder goes by the namespace, since a tenant can give its pod any name and labels.
func isPlaceholder(c *container) bool {
	return c.names.Namespace == "kai-resource-reservation" || c.names.Namespace == "runai-reservation"
}

// resolve takes the placeholders' GPUs and gives them to their tenants. It adds a tenant that is an init container.
func (k *kai) resolve(ctx context.Context, containers []*container) []*container {
	if !slices.ContainsFunc(containers, isPlaceholder) {
		return containers
	}
	pods, err := k.list(ctx)
	withoutPod := NotListed
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // The kubelet has no such API, or it is not mounted.
	} else if err != nil {
		withoutPod = Unresolved
	}
	k.fault.report(ctx, err)

	groups, byPod := map[string]container{}, map[device.PodNames][]*container{}
	var tenants []*kaiPod
	for _, c := range containers {
		names := device.PodNames{Namespace: c.names.Namespace, Pod: c.names.Pod}
		switch pod := pods[names]; {
		case isPlaceholder(c):
			if pod != nil && len(pod.groups) == 1 && c.standing != HasNoDevice {
				groups[pod.groups[0]] = *c
			}
			c.standing, c.grants = HasNoDevice, nil
		case c.standing != HasNoDevice:
		case pod == nil:
			c.doubt(withoutPod)
		case pod.tenant && !pod.ended:
			if byPod[names] = append(byPod[names], c); len(byPod[names]) == 1 {
				tenants = append(tenants, pod)
			}
		}
	}
	for _, pod := range tenants {
		own := byPod[pod.names]
		i := slices.IndexFunc(own, func(c *container) bool { return c.names.Container == pod.container })
		if i < 0 {
			if !pod.inInitContainer {
				continue // It has a device of its own from the kubelet.
			}
			c := &container{names: pod.names, standing: HasNoDevice}
			c.names.Container = pod.container
			i, own, containers = len(own), append(own, c), append(containers, c)
		}
		pod.give(own[i], groups)
	}
	return containers
}

// give gives the tenant's container its portion of the GPU of each of its groups.
func (p *kaiPod) give(c *container, placeholders map[string]container) {
	if c.podUID = p.uid; len(p.groups) == 0 {
		c.doubt(NotListed)
	}
	for _, group := range p.groups {
		placeholder := placeholders[group] // NotListed if there is none
		for _, g := range placeholder.grants {
			c.add(grant{g.device, p.portion})
		}
		if placeholder.standing != HasDevices {
			c.doubt(placeholder.standing)
		}
	}
}

// list returns the pods by their names.
func (k *kai) list(ctx context.Context) (map[device.PodNames]*kaiPod, error) {
	listed, err := listPodObjects(ctx, k.socket)
	if err != nil {
		return nil, err
	}
	byUID, byNames := map[string]*kaiPod{}, map[device.PodNames]*kaiPod{}
	for _, object := range listed {
		pod := k.firstSeen[object.uid]
		if pod == nil {
			pod = newKAIPod(object)
		}
		byUID[pod.uid], pod.ended = pod, object.ended
		if other := byNames[pod.names]; other == nil || other.ended {
			byNames[pod.names] = pod
		}
	}
	k.firstSeen = byUID
	return byNames, nil
}

// kaiPod is what a pod's object says to KAI. The names are from pkg/common/constants of kai-scheduler/KAI-Scheduler.
type kaiPod struct {
	names         device.PodNames
	uid           string
	tenant, ended bool
	groups        []string
	// container is the one that has the portion.
	container       string
	inInitContainer bool
	portion         portion
}

const (
	kaiGroupLabel = "runai-gpu-group"
	kaiFraction   = "gpu-fraction"
	kaiMemory     = "gpu-memory"
	kaiContainer  = "gpu-fraction-container-name"
)

// isKAIKey reports whether a label, an annotation or a variable is one of KAI's. No other is kept of a pod.
func isKAIKey(key []byte) bool {
	switch string(key) {
	case kaiFraction, kaiMemory, kaiContainer, kaiGroupLabel, "GPU_PORTION", "RUNAI_NUM_OF_GPUS":
		return true
	}
	return strings.HasPrefix(string(key), kaiGroupLabel+"/") // A pod with portions of several GPUs has one for each.
}

func newKAIPod(object *podObject) *kaiPod {
	p := &kaiPod{names: podNames(object.namespace, object.name), uid: device.Text(object.uid, device.MaxName)}
	for key, group := range object.labels {
		if strings.HasPrefix(key, kaiGroupLabel) && !slices.Contains(p.groups, group) {
			p.groups = append(p.groups, group)
		}
	}
	if fraction, err := strconv.ParseFloat(object.annotations[kaiFraction], 64); err == nil && fraction > 0 && fraction <= 1 {
		p.portion = portion{source: device.SourceKAI, memoryFraction: fraction}
	} else if mib, err := strconv.ParseUint(object.annotations[kaiMemory], 10, 30); err == nil && mib > 0 {
		p.portion = portion{source: device.SourceKAI, memory: float64(mib << 20)}
	}
	// KAI's webhook adds the variables, and unlike labels they cannot be taken off again.
	p.tenant = len(p.groups) > 0 || p.portion != portion{} || object.hasKAIVariable
	p.container = object.annotations[kaiContainer]
	p.inInitContainer = slices.Contains(object.initContainers, p.container)
	if !p.inInitContainer && !slices.Contains(object.containers, p.container) && len(object.containers) > 0 {
		p.container = object.containers[0]
	}
	p.container = device.Text(p.container, device.MaxName)
	return p
}
