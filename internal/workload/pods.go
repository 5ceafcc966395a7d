package workload

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// podLogs finds Kubernetes names in the names that the kubelet gives its log
// files. It lists each directory at most once, so use a new one for each collection.
type podLogs struct {
	root       string
	containers map[string]device.PodNames // by short container id
	pods       map[[2]string][]string     // namespace and pod to UIDs
}

// shortID is how much of a container id is compared. The kubelet cuts a long file name in the id.
const shortID = 12

var containerLog = regexp.MustCompile(`^([a-z0-9.-]+)_([a-z0-9-]+)_([a-z0-9-]+)-([0-9a-f]{12,64})\.log$`)

// parseContainerLog reads <pod>_<namespace>_<container>-<id>.log.
func parseContainerLog(file string) (id string, names device.PodNames, ok bool) {
	m := containerLog.FindStringSubmatch(file)
	if m == nil {
		return "", names, false
	}
	return m[4][:shortID], device.PodNames{Pod: m[1], Namespace: m[2], Container: m[3]}, true
}

func (l *podLogs) list(dir ...string) []os.DirEntry {
	entries, _ := os.ReadDir(filepath.Join(l.root, "var/log", filepath.Join(dir...))) // most hosts have no kubelet
	return entries
}

// names returns a container's names. Where its own log link is missing, it is
// known only if its pod has no other container.
func (l *podLogs) names(where placement) (device.PodNames, bool) {
	if l.containers == nil {
		l.containers = map[string]device.PodNames{}
		for _, entry := range l.list("containers") {
			if id, names, ok := parseContainerLog(entry.Name()); ok {
				l.containers[id] = names
			}
		}
	}
	if names, ok := l.containers[where.containerID[:shortID]]; ok || where.podUID == "" {
		return names, ok
	}
	for pod, uids := range l.allPods() {
		for _, uid := range uids {
			if uid != where.podUID {
				continue
			}
			if only := l.list("pods", pod[0]+"_"+pod[1]+"_"+uid); len(only) == 1 {
				return device.PodNames{Namespace: pod[0], Pod: pod[1], Container: device.Text(only[0].Name(), device.MaxName)}, true
			}
		}
	}
	return device.PodNames{}, false
}

// allPods reads the directories <namespace>_<pod>_<uid>.
func (l *podLogs) allPods() map[[2]string][]string {
	if l.pods == nil {
		l.pods = map[[2]string][]string{}
		for _, entry := range l.list("pods") {
			if parts := strings.Split(device.Text(entry.Name(), device.MaxName), "_"); len(parts) == 3 {
				pod := [2]string(parts)
				l.pods[pod] = append(l.pods[pod], parts[2])
			}
		}
	}
	return l.pods
}

// uid returns the UID of the newest pod with these names, or "".
func (l *podLogs) uid(names device.PodNames) (newest string) {
	var changed time.Time
	for _, uid := range l.allPods()[[2]string{names.Namespace, names.Pod}] {
		info, err := os.Stat(filepath.Join(l.root, "var/log/pods", names.Namespace+"_"+names.Pod+"_"+uid))
		if err == nil && info.ModTime().After(changed) {
			newest, changed = uid, info.ModTime()
		}
	}
	return newest
}

func podIdentity(names device.PodNames, uid string) device.WorkloadIdentity {
	return device.WorkloadIdentity{Kind: device.WorkloadPod, ID: names.Namespace + "/" + names.Pod + "/" + names.Container, PodNames: names, PodUID: uid}
}
