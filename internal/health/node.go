package health

import (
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
