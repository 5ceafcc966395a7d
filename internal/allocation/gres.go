package allocation

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// gresItem is one item of a list of GRES, such as gpu:h100:3(IDX:2-4).
type gresItem struct {
	name, model string
	count       int
	// detail is what is in the parentheses.
	detail string
}

// parseGRES returns the items that are GPUs or parts of them.
func parseGRES(list string) (items []gresItem) {
	for _, text := range splitList(strings.TrimSpace(list)) {
		text, detail, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
		fields := strings.Split(strings.Replace(text, ":no_consume", "", 1), ":")
		item := gresItem{name: fields[0], count: parseCount(fields[len(fields)-1]), detail: detail}
		if len(fields) > 2 {
			item.model = fields[1]
		}
		if isGPUResource(item.name) {
			items = append(items, item)
		}
	}
	return items
}

// gresGrant is a job's part of the device at one of Slurm's indexes.
type gresGrant struct {
	// name is gpu, shard or mps. The index counts the devices that have this GRES.
	name  string
	index int
	// count of total is granted of a shard or mps, and the node has that many devices of it. Before Slurm 24.05 only the count
	// is known.
	count, total, devices int
}

// parseGrants parses what a job has on one node: gpu:2(IDX:0,3), shard:3(0/4,3/4), or before Slurm 24.05 shard:3(IDX:1).
func parseGrants(list string) (grants []gresGrant, err error) {
	for _, item := range parseGRES(list) {
		var (
			found []gresGrant
			ok    bool
		)
		if ranges, indexed := strings.CutPrefix(item.detail, "IDX:"); indexed {
			found, ok = item.indexed(ranges)
		} else {
			found, ok = item.fractions()
		}
		if grants = append(grants, found...); !ok || len(grants) > maxGRESFiles {
			return nil, fmt.Errorf("the controller does not say which devices are meant by %.200q", list)
		}
	}
	return grants, nil
}

func (g *gresItem) indexed(ranges string) (grants []gresGrant, ok bool) {
	indexes, ok := expandRanges(ranges)
	for _, text := range indexes {
		index, _ := strconv.Atoi(text) // expandRanges has made it.
		grants = append(grants, gresGrant{name: g.name, index: index, count: g.count})
	}
	return grants, ok && (g.name == "gpu" || len(grants) == 1 && g.count > 0)
}

func (g *gresItem) fractions() (grants []gresGrant, ok bool) {
	fractions := strings.Split(g.detail, ",")
	for index, fraction := range fractions {
		count, total, _ := strings.Cut(fraction, "/")
		grant := gresGrant{name: g.name, index: index, count: parseCount(count), total: parseCount(total), devices: len(fractions)}
		if grant.count > grant.total {
			return nil, false
		} else if grant.count > 0 {
			grants = append(grants, grant)
		}
	}
	return grants, g.name != "gpu" && len(grants) > 0
}

// gresDevice is a GPU, by the number of its device file, or a MIG device of it.
type gresDevice struct {
	minor int
	// The instances are -1 for a whole GPU.
	gpuInstance, computeInstance int
}

func wholeGPU(minor int) gresDevice { return gresDevice{minor, -1, -1} }

func (g gresDevice) isMIG() bool { return g.gpuInstance >= 0 }

// compare is the natural order of the devices' file names, by which Slurm sorts. The driver numbers the files of MIG devices
// in the order of their instances.
func (g gresDevice) compare(other gresDevice) int {
	return cmp.Or(g.minor-other.minor, g.gpuInstance-other.gpuInstance, g.computeInstance-other.computeInstance)
}

// gresDeviceOf returns false for a device whose file is not known.
func gresDeviceOf(dev *device.Device) (gresDevice, bool) {
	if dev.Kind == device.MIG {
		return gresDevice{dev.Minor.Value, dev.Instance.GPUInstance, dev.Instance.ComputeInstance}, dev.Minor.OK
	}
	return wholeGPU(dev.Minor.Value), dev.Minor.OK
}

// gresLayout is what the configuration says of the devices behind Slurm's indexes on one node. It never changes.
type gresLayout struct {
	autoDetect string
	// registered is the node's GRES as the controller has it, and is empty if that is hidden.
	registered []gresItem
	// listed has the GPUs that gres.conf names and slurmd uses, in the order that they have without AutoDetect.
	listed []gresDevice
	// shared has, for shard and mps, the count on each device that gres.conf gives one.
	shared map[string]map[gresDevice]int
}

// readLayout reads gres.conf for a node that has registered this list of GRES. It can block.
func readLayout(root proc.Root, node, registered string) (*gresLayout, error) {
	conf, err := readGRESConf(root, node)
	if err != nil {
		return nil, err
	}
	var capabilities string
	if slices.ContainsFunc(conf.entries, func(e gresEntry) bool { return len(e.files) > 1 }) {
		capabilities = string(proc.ReadStart(root.Path("proc/driver/nvidia-caps/mig-minors"), 1<<20))
	}
	return newLayout(conf, parseGRES(registered), capabilities)
}

// newLayout takes the content of the driver's file mig-minors as capabilities.
func newLayout(conf *gresConf, registered []gresItem, capabilities string) (*gresLayout, error) {
	l := &gresLayout{
		autoDetect: cmp.Or(conf.autoDetect, conf.globalAutoDetect, "off"), registered: registered,
		shared: map[string]map[gresDevice]int{"shard": {}, "mps": {}},
	}
	entries, err := usedEntries(conf.entries, registered)
	for _, entry := range entries {
		dev, ok := deviceOfFiles(entry.files, capabilities)
		switch {
		case !ok:
			return nil, fmt.Errorf("%.200q in gres.conf is no known GPU or MIG device", entry.files)
		case entry.name == "gpu":
			l.listed = append(l.listed, dev)
		default:
			l.shared[entry.name][dev] = entry.count
		}
	}
	return l, err
}

// usedEntries returns the entries with files. slurmd takes the GPUs type by type as slurm.conf has them, each type in the order
// of gres.conf, and leaves out those beyond the count in slurm.conf (Slurm, _merge_gres2 in src/interfaces/gres.c).
func usedEntries(entries []gresEntry, registered []gresItem) (used []gresEntry, err error) {
	var gpus []gresEntry
	for _, entry := range entries {
		if len(entry.files) > 0 && entry.name == "gpu" {
			gpus = append(gpus, entry)
		} else if len(entry.files) > 0 {
			used = append(used, entry)
		}
	}
	if len(registered) == 0 {
		if slices.ContainsFunc(gpus, func(e gresEntry) bool { return !strings.EqualFold(e.model, gpus[0].model) }) {
			return nil, errors.New("the controller does not show the node, and so the order of its types of GPU")
		}
		return append(used, gpus...), nil
	}
	for _, item := range registered {
		gpus = slices.DeleteFunc(gpus, func(e gresEntry) bool {
			// AutoDetect gives an entry without a type that of its GPU.
			taken := item.name == "gpu" && item.count > 0 &&
				(item.model == "" || e.model == "" || strings.EqualFold(item.model, e.model))
			if taken {
				used, item.count = append(used, e), item.count-1
			}
			return taken
		})
	}
	return used, nil
}

var (
	gpuFile        = regexp.MustCompile(`^/dev/nvidia([0-9]{1,3})$`)
	capabilityFile = regexp.MustCompile(`^/dev/nvidia-caps/nvidia-cap([0-9]{1,6})$`)
)

// deviceOfFiles returns the device that these files give access to. Files of other drivers beside a GPU's say nothing.
func deviceOfFiles(files []string, capabilities string) (dev gresDevice, ok bool) {
	var (
		minors    []int
		instances []gresDevice
		partial   bool
	)
	for _, file := range files {
		if m := gpuFile.FindStringSubmatch(file); m != nil {
			minors = append(minors, parseCount(m[1]))
		} else if m := capabilityFile.FindStringSubmatch(file); m != nil {
			// A line is "gpu0/gi1/ci0/access 13". That of the GPU instance alone does not scan.
			partial = true
			before, _, found := strings.Cut(capabilities+"\n", "/access "+m[1]+"\n")
			name := before[strings.LastIndex(before, "\n")+1:]
			if _, err := fmt.Sscanf(name, "gpu%d/gi%d/ci%d", &dev.minor, &dev.gpuInstance, &dev.computeInstance); found && err == nil {
				instances = append(instances, dev)
			}
		}
	}
	switch {
	case len(minors) != 1:
		return dev, false
	case !partial:
		return wholeGPU(minors[0]), true
	case len(instances) != 1:
		return dev, false
	}
	return instances[0], instances[0].minor == minors[0]
}

// total returns the node's count of a GRES, or 0 if that is not known.
func (l *gresLayout) total(name string) (total int) {
	for _, item := range l.registered {
		if item.name == name {
			total += item.count
		}
	}
	return total
}

// order returns the device at each of Slurm's indexes, on a node that has these.
func (l *gresLayout) order(all []device.Device) ([]gresDevice, error) {
	total := l.total("gpu")
	allListed := len(l.listed) > 0 && (total == len(l.listed) || total == 0 && l.autoDetect == "off")
	if l.autoDetect == "off" {
		if !allListed {
			return nil, fmt.Errorf("gres.conf has files for %d GPUs of this node, and the controller counts %d", len(l.listed), total)
		}
		return l.listed, nil
	}
	found, err := detect(all)
	if err != nil {
		return nil, err
	}
	byFile := slices.SortedFunc(slices.Values(found.devices), gresDevice.compare)
	switch {
	case allListed:
		byFile = slices.SortedFunc(slices.Values(l.listed), gresDevice.compare)
	case len(l.listed) == 0 && total > 0 && total < len(byFile) && found.alike:
		byFile = byFile[:total]
	case total != len(byFile):
		return nil, fmt.Errorf("the node has %d GPUs and MIG devices, and the controller counts %d", len(byFile), total)
	}
	// With NVML, whole GPUs are sorted again by its index and MIG devices come last (_merge_system_gres_conf in Slurm's
	// src/plugins/gres/gpu/gres_gpu.c).
	byIndex := slices.Clone(byFile)
	slices.SortStableFunc(byIndex, func(a, b gresDevice) int { return cmp.Compare(found.rank(a), found.rank(b)) })
	switch {
	case slices.ContainsFunc(byFile, func(g gresDevice) bool { return !slices.Contains(found.devices, g) }):
		return nil, errors.New("gres.conf names a device that the driver does not list")
	case l.autoDetect == "nvidia":
		return byFile, nil
	case l.autoDetect == "nvml" && (!allListed || l.hasSockets() || slices.Equal(byIndex, l.listed)):
		// A slurmd that was built without NVML goes by the listed files. It then finds no GPU's sockets.
		return byIndex, nil
	case l.autoDetect == "full" && slices.Equal(byIndex, byFile):
		return byIndex, nil
	}
	return nil, fmt.Errorf("it is not known in which order AutoDetect=%.20s has put the GPUs", l.autoDetect)
}

func (l *gresLayout) hasSockets() bool {
	return slices.ContainsFunc(l.registered, func(g gresItem) bool { return strings.HasPrefix(g.detail, "S:") })
}

// detected is what AutoDetect finds on a node.
type detected struct {
	// devices has the MIG devices, and the GPUs that have none.
	devices []gresDevice
	// indexes has NVML's index of each GPU, by minor number.
	indexes map[int]int
	// alike is true if all are whole GPUs of one model.
	alike bool
}

// errUnsettled is for a collection that does not have all of the node's devices, as a later one may.
var errUnsettled = errors.New("not all devices have been read")

func detect(all []device.Device) (detected, error) {
	found := detected{indexes: map[int]int{}, alike: true}
	highest := -1
	for i := range all {
		dev := &all[i]
		own, known := gresDeviceOf(dev)
		known = known && dev.Index >= 0
		if dev.Pending && (!known || dev.Partitioned) || dev.Partitioned && !dev.ChildrenKnown() {
			return found, errUnsettled
		} else if !known {
			return found, fmt.Errorf("the driver gives no minor number or index for %s", dev.Key)
		}
		found.indexes[own.minor], highest = dev.Index, max(highest, dev.Index)
		found.alike = found.alike && !own.isMIG() && dev.Model == all[0].Model
		isParent := func(d device.Device) bool { return d.Parent == dev.Key }
		if !dev.Partitioned || !slices.ContainsFunc(all, isParent) {
			found.devices = append(found.devices, own)
		}
	}
	if highest+1 != len(found.indexes) {
		return found, errors.New("not all of the driver's GPUs are collected")
	}
	return found, nil
}

func (d *detected) rank(g gresDevice) int {
	if g.isMIG() {
		return len(d.indexes)
	}
	return d.indexes[g.minor]
}

// place returns the device of a grant, and for a shard or mps the share of it.
func (l *gresLayout) place(grant gresGrant, order []gresDevice) (dev gresDevice, share device.Opt[float64], err error) {
	counts := l.shared[grant.name]
	if len(counts) > 0 && grant.devices != len(order) {
		sharing := slices.DeleteFunc(slices.Clone(order), func(g gresDevice) bool { return counts[g] == 0 })
		if grant.devices == 0 && !slices.Equal(sharing, order[:len(sharing)]) {
			return dev, share, fmt.Errorf("it is not known whether the index of %s counts the GPUs that have none", grant.name)
		}
		order = sharing
	}
	if grant.index >= len(order) || grant.devices > 0 && grant.devices != len(order) {
		return dev, share, fmt.Errorf("the controller's indexes of %s do not fit the %d devices in gres.conf", grant.name, len(order))
	}
	if dev = order[grant.index]; grant.name == "gpu" {
		return dev, share, nil
	}
	// A count for the whole node is dealt out evenly, and the last devices get what is left over.
	even := (l.total(grant.name) + grant.index) / len(order)
	total := cmp.Or(grant.total, counts[dev], even)
	if total < grant.count {
		return dev, share, fmt.Errorf("it is not known how many of %s each GPU has", grant.name)
	}
	return dev, device.Some(float64(grant.count) / float64(total)), nil
}
