package allocation

import (
	"fmt"
	"slices"
	"sync"
	"time"

	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// grant is a device, or a portion of it, that a container was given.
type grant struct {
	// device is a UUID, or nvidia<minor>, or for a GPU instance nvidia<minor>/gi<id>.
	device string
	portion
}

// portion is what was set aside of a device. The zero portion is the whole device, or a turn on it.
type portion struct {
	source device.QuotaSource
	// Memory is given either in bytes or as a fraction.
	memory, memoryFraction float64
	// compute is the fraction that was set aside, and computeLimit the one that the container is held to.
	compute, computeLimit float64
}

// on returns the share and the quota on a device with so many bytes of memory, or 0 if that is not known.
func (p portion) on(total float64) (device.Opt[float64], device.Quota) {
	share, memory := max(p.compute, p.memoryFraction), p.memory
	if total > 0 {
		share, memory = max(share, p.memory/total), max(memory, float64(int64(p.memoryFraction*total)))
	}
	return device.Opt[float64]{Value: min(share, 1), OK: share > 0}, declared(p.source, memory, p.computeLimit)
}

// container is what is known of one container of a pod.
type container struct {
	names device.PodNames
	// listed is what the pod-resources socket says of it, or nil.
	listed   *podresources.ContainerResources
	podUID   string
	standing Standing
	grants   []grant
}

// add gives the container the devices that a record names, which must be some. One that is named several times, as by
// the replicas of a time-sliced GPU, counts once.
func (c *container) add(grants []grant) {
	if len(grants) == 0 {
		c.doubt(Unresolved)
	} else if c.standing == HasNoDevice {
		c.standing = HasDevices
	}
	for _, g := range grants {
		if !slices.Contains(c.grants, g) {
			c.grants = append(c.grants, g)
		}
	}
}

// doubt records that the container may have more devices than are known: as NotListed if no record could tell, and as
// Unresolved if one cannot be read.
func (c *container) doubt(standing Standing) {
	if c.standing != Unresolved {
		c.standing = standing
	}
}

// kubeletAnswer is the Answer of the kubelet and of the records that go with it.
type kubeletAnswer struct {
	asked      time.Time
	containers map[device.PodNames]*container
	byDevice   map[string][]heldPortion
	// memoryTotals has the last known memory of each device by its key, so that a failed reading changes no share.
	memoryTotals *sync.Map
}

type heldPortion struct {
	holder *container
	portion
}

func newKubeletAnswer(containers []*container, asked time.Time, memoryTotals *sync.Map) *kubeletAnswer {
	a := &kubeletAnswer{asked, make(map[device.PodNames]*container, len(containers)), map[string][]heldPortion{}, memoryTotals}
	for _, c := range containers {
		a.containers[c.names], c.listed = c, nil // The reply can be large, and is not needed again.
		for _, g := range c.grants {
			a.byDevice[g.device] = append(a.byDevice[g.device], heldPortion{c, g.portion})
		}
	}
	return a
}

func (a *kubeletAnswer) Time() time.Time { return a.asked }

// Standing goes by the container's names, and by the pod's UID where both sides know it.
func (a *kubeletAnswer) Standing(workload *device.WorkloadIdentity) Standing {
	c := a.containers[workload.PodNames]
	if c == nil || c.podUID != "" && workload.PodUID != "" && c.podUID != workload.PodUID {
		return NotListed
	}
	return c.standing
}

// Of returns the containers that have the device, by its UUID or by its minor number.
func (a *kubeletAnswer) Of(dev *device.Device, _ []device.Device) []Allocation {
	if len(a.byDevice) == 0 {
		return nil
	}
	held := slices.Concat(a.byDevice[dev.UUID], a.byDevice[nameByMinor(dev)])
	allocations := make([]Allocation, len(held))
	total := 0.0
	if slices.ContainsFunc(held, func(h heldPortion) bool { return h.portion != portion{} }) {
		total = a.memoryTotal(dev)
	}
	for i := range held {
		allocations[i].Workload = podIdentity(held[i].holder.names, held[i].holder.podUID)
		allocations[i].Share, allocations[i].Quota = held[i].on(total)
	}
	return allocations
}

func (a *kubeletAnswer) memoryTotal(dev *device.Device) float64 {
	if total, known := dev.Opt(device.MemoryTotal).Get(); known {
		a.memoryTotals.Store(dev.Key, total)
		return total
	}
	last, _ := a.memoryTotals.Load(dev.Key)
	total, _ := last.(float64)
	return total
}

// nameByMinor returns GKE's name for a device, or "". GKE names a GPU instance, and its first compute instance stands for it.
func nameByMinor(dev *device.Device) string {
	switch minor, known := dev.Minor.Get(); {
	case known && dev.Kind != device.MIG:
		return fmt.Sprint("nvidia", minor)
	case known && dev.Instance.First:
		return fmt.Sprint("nvidia", minor, "/gi", dev.Instance.GPUInstance)
	}
	return ""
}
