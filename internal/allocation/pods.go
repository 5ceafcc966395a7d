package allocation

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// podLogs finds Kubernetes names in the names that the kubelet gives its log files. It lists each directory at most
// once in a collection, and only when something is to be found there.
type podLogs struct {
	root proc.Root
	// containers is by short container id, and onlyContainers, for pods that have one container, by pod UID.
	containers, onlyContainers map[string]device.PodNames
	pods                       podDirectories
	podsListed                 bool // in this collection

	// Each reader's keys are directories. A listing that blocks leaves the last one in place.
	containerReader proc.Reader[string, map[string]device.PodNames]
	podReader       proc.Reader[string, podDirectories]
	entryReader     proc.Reader[string, string]
}

var logReads = &proc.ReadLimit{Max: 6}

func newLogReader[V any](log *zap.Logger) proc.Reader[string, V] {
	return proc.Reader[string, V]{
		Limit: logReads, Log: log, Missing: "New pods are shown by container id until their names are known.",
		Path: func(dir string) string { return dir },
	}
}

// podDirectories is what the directories var/log/pods/<namespace>_<pod>_<uid> say. Its names have no container.
type podDirectories struct {
	byUID map[string]device.PodNames
	// newest has the UID of the newest pod of each name.
	newest map[device.PodNames]string
}

// shortID is how much of a container id is compared, since the kubelet cuts the id short when a file name is too long.
const shortID = 12

var containerLog = regexp.MustCompile(`^([a-z0-9.-]+)_([a-z0-9-]+)_([a-z0-9-]+)-([0-9a-f]{12,64})\.log$`)

func newPodLogs(root proc.Root, log *zap.Logger) podLogs {
	return podLogs{
		root:            root,
		containerReader: newLogReader[map[string]device.PodNames](log),
		podReader:       newLogReader[podDirectories](log),
		entryReader:     newLogReader[string](log),
	}
}

// update begins a collection, and lists what is needed to name these containers. It reports whether a
// container that has no names now is known not to be in var/log/containers.
func (l *podLogs) update(ctx context.Context, containers []*proc.Cgroup) (listed bool) {
	l.podsListed = false
	if len(containers) == 0 {
		return false
	}
	if latest, ok := l.containerReader.ReadOne(ctx, l.root.Path("var/log/containers"), listContainers); ok {
		l.containers, listed = latest, true
	}
	// A container whose own log file is missing can still be named if its pod has no other container.
	var uids, dirs []string
	for _, c := range containers {
		if _, found := l.containers[c.ContainerID[:shortID]]; found || c.PodUID == "" || slices.Contains(uids, c.PodUID) {
			continue
		}
		if pod, found := l.listPods(ctx).byUID[c.PodUID]; found {
			uids, dirs = append(uids, c.PodUID), append(dirs, l.root.Path("var/log/pods", podDirectory(pod, c.PodUID)))
		}
	}
	l.onlyContainers = map[string]device.PodNames{}
	for i, result := range l.entryReader.Read(ctx, dirs, func(i int) string { return onlyEntry(dirs[i]) }) {
		names := l.pods.byUID[uids[i]]
		if names.Container = result.Value; names.Container != "" {
			l.onlyContainers[uids[i]] = names
		}
	}
	return listed
}

// names returns the names of a container that update was given.
func (l *podLogs) names(container *proc.Cgroup) (device.PodNames, bool) {
	names, found := l.containers[container.ContainerID[:shortID]]
	if !found {
		names, found = l.onlyContainers[container.PodUID]
	}
	return names, found
}

func (l *podLogs) uid(ctx context.Context, names device.PodNames) string {
	names.Container = ""
	return l.listPods(ctx).newest[names]
}

func (l *podLogs) listPods(ctx context.Context) podDirectories {
	if !l.podsListed {
		l.podsListed = true
		if latest, ok := l.podReader.ReadOne(ctx, l.root.Path("var/log/pods"), listPods); ok {
			l.pods = latest
		}
	}
	return l.pods
}

func (l *podLogs) wait(ctx context.Context) {
	l.containerReader.Wait(ctx)
	l.podReader.Wait(ctx)
	l.entryReader.Wait(ctx)
}

func listContainers(dir string) map[string]device.PodNames {
	entries, _ := os.ReadDir(dir) // Most hosts have no kubelet.
	containers := map[string]device.PodNames{}
	for _, entry := range entries {
		if id, names, ok := parseContainerLog(entry.Name()); ok {
			containers[id] = names
		}
	}
	return containers
}

// parseContainerLog reads <pod>_<namespace>_<container>-<id>.log.
func parseContainerLog(file string) (id string, names device.PodNames, ok bool) {
	m := containerLog.FindStringSubmatch(file)
	if m == nil {
		return "", names, false
	}
	return m[4][:shortID], device.PodNames{Pod: m[1], Namespace: m[2], Container: m[3]}, true
}

func listPods(dir string) podDirectories {
	entries, _ := os.ReadDir(dir) // Most hosts have no kubelet.
	pods := podDirectories{byUID: map[string]device.PodNames{}, newest: map[device.PodNames]string{}}
	for _, entry := range entries {
		parts := strings.Split(device.Text(entry.Name(), device.MaxName), "_")
		if len(parts) != 3 {
			continue
		}
		pod, uid := device.PodNames{Namespace: parts[0], Pod: parts[1]}, parts[2]
		pods.byUID[uid] = pod
		modified := func(uid string) time.Time { return modTime(filepath.Join(dir, podDirectory(pod, uid))) }
		if other, seen := pods.newest[pod]; !seen || modified(uid).After(modified(other)) {
			pods.newest[pod] = uid
		}
	}
	return pods
}

func podDirectory(pod device.PodNames, uid string) string {
	return pod.Namespace + "_" + pod.Pod + "_" + uid
}

func modTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// onlyEntry returns the name of a directory's entry if it has exactly one, and else "".
func onlyEntry(dir string) string {
	if entries, _ := os.ReadDir(dir); len(entries) == 1 {
		return device.Text(entries[0].Name(), device.MaxName)
	}
	return ""
}

func podIdentity(names device.PodNames, uid string) device.WorkloadIdentity {
	id := names.Namespace + "/" + names.Pod + "/" + names.Container
	return device.WorkloadIdentity{Kind: device.WorkloadPod, ID: id, PodNames: names, PodUID: uid}
}
