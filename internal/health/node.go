package health

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// leastPeers is how many GPUs of one model it takes for most of them to show what is normal.
const leastPeers = 4

// node is what the verdict on one GPU needs to know of the other GPUs and of the machine, in one collection.
type node struct {
	vendor device.Vendor
	// gpus has every GPU, those that are not reported too.
	gpus      []device.Answer
	portWidth func(busID string) (device.Opt[float64], bool)
	// widths has, by model, the most PCIe lanes that each GPU has had.
	widths map[string][]float64
}

func newNode(store *Store, answers []device.Answer, portWidth func(string) (device.Opt[float64], bool)) *node {
	n := &node{vendor: store.vendor, gpus: answers, portWidth: portWidth, widths: map[string][]float64{}}
	for i := range answers {
		a := &answers[i]
		if a.Err != nil || len(a.Devices) == 0 {
			continue
		}
		if widest := store.record(a.Key).noteWidth(a.Devices[0].Opt(device.PCIeWidth).Value); widest > 0 && a.Model != "" {
			n.widths[a.Model] = append(n.widths[a.Model], widest)
		}
	}
	return n
}

// expectedWidth returns the PCIe lanes that a GPU should have in this machine, or 0 if nothing shows that. The driver's
// maximum does not, since it is the GPU's own: a healthy card in a slot of eight lanes still gives 16.
func (n *node) expectedWidth(dev *device.Device, maximum float64) float64 {
	// The ports of a virtual machine are emulated, and their widths mean nothing.
	if dev.BareMetal {
		// While the host has not answered, the peers are no guide: this GPU's slot may be narrower than theirs.
		if port, answered := n.portWidth(dev.BusID); port.OK || !answered {
			return min(maximum, port.Value)
		}
	}
	peers := slices.Sorted(slices.Values(n.widths[dev.Model]))
	if len(peers) < leastPeers {
		return 0
	}
	return min(maximum, peers[(len(peers)-1)/2]) // more than half of them have at least this
}

// offForMIG reports whether MIG mode may have turned an NVLink off, on this GPU or on the one at the link's far end.
func (n *node) offForMIG(dev *device.Device, far device.NVLinkEnd, allLinksDown bool) bool {
	if dev.Partitioned && allLinksDown {
		return true
	}
	otherPartitioned := false
	for i := range n.gpus {
		gpu := &n.gpus[i]
		if far.BusID != "" && gpu.BusID == far.BusID {
			return gpu.Partitioned
		}
		otherPartitioned = otherPartitioned || gpu.Partitioned && gpu.Key != dev.Key
	}
	// The far end is no GPU that we know by its bus id. It can still be one, since a virtual machine is told the bus id
	// that the peer has on the host. With no bus id at all, the sign of a bridge is that all links go down together.
	mayBeBridged := !far.Switch && (far.BusID != "" || allLinksDown)
	return mayBeBridged && otherPartitioned
}
