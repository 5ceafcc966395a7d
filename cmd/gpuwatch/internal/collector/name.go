package collector

import (
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Name is what a user calls a GPU in the Collector's files: an index, a UUID, a bus id or any hw.id.
type Name struct {
	text     string
	selector device.Opt[device.Selector]
}

// ParseName takes what is no index, UUID or bus id as an hw.id.
func ParseName(text string) Name {
	selector, err := device.ParseSelector(text)
	return Name{strings.TrimSpace(text), device.Opt[device.Selector]{Value: selector, OK: err == nil}}
}

// IsKey reports whether the name is this hw.id.
func (n Name) IsKey(key device.Key) bool { return key != "" && strings.EqualFold(n.text, string(key)) }

// Matches reports whether the name is one of the GPU's.
func (n Name) Matches(gpu device.Identity) bool {
	return n.IsKey(gpu.Key) || n.selector.OK && n.selector.Value.Matches(gpu)
}
