package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// workloadEntry is a workload while its holdings and processes are being gathered.
type workloadEntry struct {
	Workload
	// selected is true if the filter names the workload or one of its processes.
	selected bool
	// usesVideo is true if one of its processes has used the encoder or the decoder.
	usesVideo bool
}

// workloads returns the workloads that hold a device at the end of the period and that filter names, in a fixed order.
func (p *Period) workloads(filter string) []Workload {
	entries := map[device.WorkloadKey]*workloadEntry{}
	entryOf := func(id *device.WorkloadIdentity) *workloadEntry {
		if entries[id.Key()] == nil {
			entries[id.Key()] = &workloadEntry{
				Workload: Workload{
					Kind: id.Kind.String(), ID: id.ID, User: text(id.User), Devices: []Holding{}, Processes: []Process{},
					Names: NamesOf(id),
				},
				selected: NamesWorkload(filter, id),
			}
		}
		return entries[id.Key()]
	}
	for i := range p.last.Workloads {
		id := &p.last.Workloads[i].WorkloadIdentity
		for _, h := range p.last.Workloads[i].Holdings {
			if h.Current {
				entry, use := entryOf(id), p.holdings[holdingKey{id.Key(), h.Device}].report(h.Device)
				entry.Devices = append(entry.Devices, Holding{use, limit(h.ComputeLimit), integer(limit(h.MemoryLimit)), h.Allocated})
			}
		}
	}
	for i := range p.last.Processes {
		process := &p.last.Processes[i]
		entry := entryOf(&process.Workload)
		entry.Processes = append(entry.Processes, p.process(process))
		entry.usesVideo = entry.usesVideo || p.usesVideo(process)
		entry.selected = entry.selected || strings.EqualFold(filter, process.Owner) || namesContainer(filter, process.ContainerID)
	}

	shown := []Workload{}
	for _, entry := range entries {
		if entry.selected {
			entry.Flags = entry.flags(entry.usesVideo)
			shown = append(shown, entry.Workload)
		}
	}
	user := func(w Workload) string { return *cmp.Or(w.User, new("")) }
	slices.SortFunc(shown, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(user(a), user(b)))
	})
	return shown
}

func (u *useSeries) report(on device.Key) Use {
	return Use{on, u.utilization.mean(), integer(u.memory.mean())}
}

func limit(l device.Opt[device.Limit]) *float64 {
	if !l.OK {
		return nil
	}
	return &l.Value.Value
}

func (p *Period) process(process *device.Process) Process {
	onHost := p.processes[keyOf(process)]
	out := Process{
		PID:        process.PID,
		Executable: text(cmp.Or(process.Path, process.Name)),
		Owner:      text(process.Owner),
		CPU:        onHost.cpuTime.rate(),
		Resident:   integer(onHost.resident.mean()),
	}
	if process.InnerPID.OK {
		out.InnerPID = &process.InnerPID.Value
	}
	for _, u := range process.Uses {
		out.Devices = append(out.Devices, p.processUses[processUseKey{keyOf(process), u.Device}].report(u.Device))
	}
	return out
}

func (p *Period) usesVideo(process *device.Process) bool {
	return slices.ContainsFunc(process.Uses, func(u device.Use) bool {
		video := p.processUses[processUseKey{keyOf(process), u.Device}].video.mean()
		return video != nil && *video > 0
	})
}

// NamesOf returns a workload's names, safe for a terminal.
func NamesOf(w *device.WorkloadIdentity) Names {
	safe := func(name string) string { return device.Text(name, device.MaxName) }
	return Names{safe(w.ContainerName), safe(w.JobName), safe(w.ArrayID), safe(w.Account), safe(w.Partition)}
}

// NamesWorkload reports whether the filter is empty, or is one of the names that a person would know the workload by.
func NamesWorkload(filter string, w *device.WorkloadIdentity) bool {
	array, _, _ := strings.Cut(w.ArrayID, "_")
	names := []string{
		w.ID, w.User, w.Pod, w.Namespace + "/" + w.Pod, w.Container, w.PodUID, w.SlurmJob, w.SLUID,
		strings.TrimSuffix(w.Unit, ".service"), w.ContainerName, w.JobName, w.ArrayID, array,
	}
	isFilter := func(name string) bool { return strings.EqualFold(name, filter) }
	return filter == "" || namesContainer(filter, w.ContainerID) || slices.ContainsFunc(names, isFilter)
}

// namesContainer reports whether the filter is the start of a container's id. It takes at least the 12 digits that
// Docker prints, so that a job's number is not mistaken for one.
func namesContainer(filter, containerID string) bool {
	return len(filter) >= 12 && strings.HasPrefix(containerID, strings.ToLower(filter))
}
