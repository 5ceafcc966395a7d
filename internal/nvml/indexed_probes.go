//go:build linux && cgo

package nvml

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// indexedProbe is a driver call that is made once for each index of a reading. The driver answers INVALID_ARGUMENT for
// an index that the device does not have, which is then not asked for again.
type indexedProbe struct {
	reading device.Reading
	unit    unit
	// indexes is how many indexes are tried.
	indexes int
	symbol  string
	get     func(nv nvml.Device, index int) (uint32, nvml.Return)
}

// indexedProbes is the table of readings that have a call for each index.
var indexedProbes = []indexedProbe{
	{device.Fan, fanPercent, 8, "nvmlDeviceGetFanSpeed_v2", nvml.Device.GetFanSpeed_v2},
}

func (d *handle) readIndexedProbes() {
	for i := range indexedProbes {
		if p := &indexedProbes[i]; d.read.want.Has(p.reading) {
			for index := range p.indexes {
				d.readIndex(p, index)
			}
		}
	}
}

func (d *handle) readIndex(p *indexedProbe, index int) {
	var raw uint32
	fault := d.call(p.symbol, index, func() (ret nvml.Return) {
		defer d.read.out.Time(device.SetOf(p.reading), time.Now())
		raw, ret = p.get(d.nv, index)
		return ret
	})
	value, possible := p.unit.convert(toFloat(raw))
	switch {
	case fault != device.NoFault:
		d.read.out.FailAt(p.reading, fault)
	case !possible:
		d.read.out.FailAt(p.reading, device.Rejected)
	default:
		d.read.out.PutAt(p.reading, index, value)
	}
}
