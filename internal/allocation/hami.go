package allocation

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// maxEnvironment is how much of a process's environment is read.
const maxEnvironment = 256 << 10

// hami is the quotas that HAMi declares in a process's environment. The rest of the environment, which may hold secrets,
// is not kept.
type hami struct {
	visible         []device.Selector
	memory, compute perDevice
}

// perDevice has a value for each of the container's devices, and one under allDevices for the rest.
type perDevice map[int]float64

const (
	allDevices = -1
	maxDevices = 64
)

// parseHAMi returns nil if no quota is declared, or none is enforced.
func parseHAMi(environment []byte) *hami {
	h := &hami{memory: perDevice{}, compute: perDevice{}}
	for entry := range bytes.SplitAfterSeq(environment, []byte{0}) {
		// An entry that does not end in a zero byte was cut short, so its number would be wrong.
		whole := bytes.HasSuffix(entry, []byte{0})
		relevant := bytes.HasPrefix(entry, []byte("CUDA_D")) || bytes.HasPrefix(entry, []byte("NVIDIA_V"))
		if !whole || !relevant {
			continue
		}
		name, value, _ := strings.Cut(string(entry[:len(entry)-1]), "=")
		switch name {
		case "CUDA_DISABLE_CONTROL":
			if off, _ := strconv.ParseBool(value); off {
				return nil
			}
		case "NVIDIA_VISIBLE_DEVICES":
			h.visible = parseVisible(value)
		}
		h.setLimit(name, value)
	}
	if len(h.memory)+len(h.compute) == 0 {
		return nil
	}
	return h
}

func (h *hami) setLimit(name, value string) {
	h.memory.set(name, "CUDA_DEVICE_MEMORY_LIMIT", value)
	h.compute.set(name, "CUDA_DEVICE_SM_LIMIT", value)
}

// hamiGrants returns what HAMi's device plugin gave with these variables, to a container with these devices.
func hamiGrants(variables map[string]string, uuids []string) (grants []grant) {
	h := &hami{memory: perDevice{}, compute: perDevice{}}
	for name, value := range variables {
		h.setLimit(name, value)
	}
	// The scheduler sets the cores aside also where the plugin is told not to hold the container to them.
	enforced := variables["GPU_CORE_UTILIZATION_POLICY"] != "disable"
	for n, uuid := range uuids {
		p := portion{source: device.SourceHAMi, memory: h.memory.at(n), compute: min(h.compute.at(n)/100, 1)}
		if enforced && p.compute < 1 {
			p.computeLimit = p.compute
		}
		grants = append(grants, grant{uuid, p})
	}
	return grants
}

func parseVisible(list string) (devices []device.Selector) {
	for entry := range strings.SplitSeq(list, ",") {
		selector, err := device.ParseSelector(entry)
		if err != nil || len(devices) == maxDevices {
			return nil
		}
		devices = append(devices, selector)
	}
	return devices
}

// set stores a variable if it is named base or base_<n>. As with getenv, the first of two with the same name counts.
func (p perDevice) set(name, base, value string) {
	dev := allDevices
	if name != base {
		suffix, ok := strings.CutPrefix(name, base+"_")
		n, err := strconv.ParseUint(suffix, 10, 8)
		if !ok || err != nil {
			return
		}
		dev = int(n)
	}
	if _, seen := p[dev]; !seen {
		if amount := parseAmount(value); amount > 0 {
			p[dev] = amount
		}
	}
}

// parseAmount reads a value as HAMi does: the leading digits are the number, and only the last character is the unit.
func parseAmount(value string) float64 {
	digits := value[:len(value)-len(strings.TrimLeft(value, "0123456789"))]
	amount, err := strconv.ParseUint(digits, 10, 50)
	if err != nil {
		return 0
	}
	power := strings.IndexByte("kmg", value[len(value)-1]|0x20) + 1
	if scaled := math.Ldexp(float64(amount), 10*power); scaled < 1<<50 {
		return scaled
	}
	return 0
}

// at returns the value for the container's device n. If n is not known (-1), it returns the value that all devices
// have, or 0 if they differ.
func (p perDevice) at(n int) float64 {
	if n >= 0 {
		if value, ok := p[n]; ok {
			return value
		}
		return p[allDevices]
	}
	agreed := 0.0
	for _, value := range p {
		if agreed != 0 && value != agreed {
			return 0
		}
		agreed = value
	}
	return agreed
}

func (h *hami) quota(dev *device.Device) device.Quota {
	if h == nil {
		return device.Quota{}
	}
	n := slices.IndexFunc(h.visible, func(s device.Selector) bool { return s.Matches(dev.Identity) })
	percent := h.compute.at(n)
	if percent >= 100 {
		percent = 0
	}
	return declared(device.SourceHAMi, h.memory.at(n), percent/100)
}
