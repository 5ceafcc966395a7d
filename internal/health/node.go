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
	gpus []device.Answer
	// widths and generations have the best that each GPU's PCIe link has done.
	widths, generations byModel
}

// byModel has a figure for each GPU of a model.
type byModel map[string][]float64

func (b byModel) add(model string, figure float64) {
	if figure > 0 && model != "" {
		b[model] = append(b[model], figure)
	}
}

// usual returns what more than half of a model's GPUs reach, or 0 if there are too few of them.
func (b byModel) usual(model string) float64 {
	if len(b[model]) < leastPeers {
		return 0
	}
	return slices.Sorted(slices.Values(b[model]))[(len(b[model])-1)/2]
}

func newNode(store *Store, answers []device.Answer) *node {
	n := &node{vendor: store.vendor, gpus: answers, widths: byModel{}, generations: byModel{}}
	for i := range answers {
		if a := &answers[i]; a.Err == nil && len(a.Devices) > 0 {
			record, gpu := store.record(a.Key), &a.Devices[0]
			n.widths.add(a.Model, record.noteWidth(gpu.Opt(device.PCIeWidth).Value))
			n.generations.add(a.Model, record.noteGeneration(gpu.Opt(device.PCIeGeneration).Value))
		}
	}
	return n
}
