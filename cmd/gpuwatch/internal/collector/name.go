package collector

import (
	"fmt"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Name is what a user calls a GPU or a port in the Collector's files: an index, a UUID, a bus id or any hw.id.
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

// Matches reports whether the name is one of the device's. A port also goes by its adapter's name, and by the form
// mlx5_0/1 of the rdma tool.
func (n Name) Matches(id device.Identity) bool {
	if adapter, number, _ := strings.Cut(string(id.Key), ":"); id.Kind == device.NetworkPort {
		if strings.EqualFold(n.text, adapter) || strings.EqualFold(n.text, adapter+"/"+number) {
			return true
		}
	}
	return n.IsKey(id.Key) || n.selector.OK && n.selector.Value.Matches(id)
}

// Title names a GPU or a port at the start of a sentence.
func Title(id *device.Identity) string {
	switch {
	case id.Kind == device.NetworkPort:
		return "Port " + string(id.Key)
	case id.Index < 0:
		return "GPU " + string(id.Key)
	}
	return fmt.Sprintf("GPU %d (%s)", id.Index, id.Key)
}
