package allocation

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// kai finds the tenants of the GPUs that the KAI scheduler, or Run:ai, shares out. The kubelet gives such a GPU to a
// placeholder pod, and the tenants have the same group in a label. It belongs to one goroutine.
type kai struct {
	socket, podLogs string
	// firstSeen has each pod, by UID, as it was when it was first listed. Its owner can change its labels and annotations.
	firstSeen map[string]*kaiPod
	// running has those that had not ended at listedAt, by their names. logsThen is the folder podLogs at that time.
	running  map[device.PodNames]*kaiPod
	listedAt time.Time
	logsThen fs.FileInfo
	fault    lastingFault
}

// podsListLife is the longest that a list of pods is used.
const podsListLife = time.Minute

func newKAI(root proc.Root, kubeletDir string, log *zap.Logger) *kai {
	return &kai{
		socket: filepath.Join(kubeletDir, "pods-api/pods-api.sock"), podLogs: root.Path("var/log/pods"),
		fault: lastingFault{log: log, message: "The kubelet's Pods API gives no pods, so KAI's new tenants split a GPU evenly " +
			"while they have processes on it. Their shares need Kubernetes 1.37, and in the DaemonSet the component kai."},
	}
}

// isPlaceholder goes by the namespace, since a tenant can give its pod any name and labels.
func isPlaceholder(c *container) bool {
	return c.names.Namespace == "kai-resource-reservation" || c.names.Namespace == "runai-reservation"
}

func (c *container) pod() device.PodNames {
	return device.PodNames{Namespace: c.names.Namespace, Pod: c.names.Pod}
}

// resolve takes the placeholders' GPUs and gives them to their tenants. It adds a tenant that is an init container.
func (k *kai) resolve(ctx context.Context, containers []*container, now time.Time) []*container {
	if !slices.ContainsFunc(containers, isPlaceholder) {
		return containers
	}
	err := k.update(ctx, containers, now)
	k.fault.report(ctx, err)
	withoutPod := NotListed
	if err != nil && (k.firstSeen != nil || !errors.Is(err, fs.ErrNotExist)) {
		withoutPod = Unresolved // The API is there or has been, so it may have told of a share before.
	}

	placeholders := k.emptyPlaceholders(containers)
	for _, c := range containers {
		switch pod := k.running[c.pod()]; {
		case isPlaceholder(c) || c.standing != HasNoDevice:
		case pod == nil:
			c.doubt(withoutPod)
		case !pod.tenant || c.names.Container != pod.listedContainer:
		case pod.container == pod.listedContainer:
			pod.give(c, placeholders)
		default:
			unlisted := &container{names: c.names, standing: HasNoDevice}
			unlisted.names.Container = pod.container
			pod.give(unlisted, placeholders)
			containers = append(containers, unlisted)
		}
	}
	return containers
}

// emptyPlaceholders takes their devices from the placeholders, and returns them as they were, by their group.
func (k *kai) emptyPlaceholders(containers []*container) map[string]container {
	byGroup := map[string]container{}
	for _, c := range containers {
		if !isPlaceholder(c) || c.standing == HasNoDevice {
			continue
		}
		if pod := k.running[c.pod()]; pod != nil && len(pod.groups) == 1 {
			byGroup[pod.groups[0]] = *c
		}
		c.standing, c.grants = HasNoDevice, nil
	}
	return byGroup
}

// give gives the tenant's container its portion of the GPU of each of its groups.
func (p *kaiPod) give(c *container, placeholders map[string]container) {
	if c.podUID = p.uid; len(p.groups) == 0 {
		c.doubt(NotListed)
	}
	for _, group := range p.groups {
		placeholder := placeholders[group] // NotListed if there is none
		for _, g := range placeholder.grants {
			c.add([]grant{{g.device, p.portion}})
		}
		if placeholder.standing != HasDevices {
			c.doubt(placeholder.standing)
		}
	}
}

// update lists the pods again if they may have changed, since the reply has the whole spec of each. One that is made
// again under the same name shows only in the folder of logs.
func (k *kai) update(ctx context.Context, containers []*container, now time.Time) error {
	path := k.podLogs
	logs, _ := onPath(ctx, path, func() (fs.FileInfo, error) { return os.Stat(path) }) // Without it they are always listed.
	hasNew := slices.ContainsFunc(containers, func(c *container) bool { return k.running[c.pod()] == nil })
	if !hasNew && unchanged(k.logsThen, logs) && now.Sub(k.listedAt) < podsListLife {
		return nil
	}
	k.running = nil
	listed, err := listPodObjects(ctx, k.socket)
	if err != nil {
		return err
	}
	known := k.firstSeen
	k.firstSeen, k.running, k.listedAt, k.logsThen = map[string]*kaiPod{}, map[device.PodNames]*kaiPod{}, now, logs
	for _, object := range listed {
		pod := known[object.uid]
		if pod == nil {
			pod = newKAIPod(object)
		}
		if k.firstSeen[object.uid] = pod; !object.ended {
			k.running[pod.names] = pod
		}
	}
	return nil
}

// kaiPod is what a pod's object says to KAI. The names are from pkg/common/constants of kai-scheduler/KAI-Scheduler.
type kaiPod struct {
	names  device.PodNames
	uid    string
	tenant bool
	groups []string
	// container is the one that has the portion. The pod-resources socket leaves out init containers, so if it is one,
	// listedContainer is another that stands for the pod. Otherwise they are the same.
	container, listedContainer string
	portion                    portion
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
	if len(object.containers) > 0 {
		p.container = device.Text(object.containers[0], device.MaxName)
		p.listedContainer = p.container
	}
	if named := object.annotations[kaiContainer]; slices.Contains(object.containers, named) {
		p.container = device.Text(named, device.MaxName)
		p.listedContainer = p.container
	} else if slices.Contains(object.initContainers, named) {
		p.container = device.Text(named, device.MaxName)
	}
	return p
}
