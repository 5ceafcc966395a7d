package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Note is a setting that often slows jobs down or sets a GPU apart from its peers. It may be meant, so it is no verdict.
type Note struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// configuredGPU is a GPU with its settings.
type configuredGPU struct {
	*device.Device
	board device.BoardInfo
}

// isLike goes by the part number too, since one name can cover boards with different firmware and limits.
func (g *configuredGPU) isLike(other *configuredGPU) bool {
	return g.Name == other.Name && g.board.PartNumber == other.board.PartNumber
}

// modes has the modes that are worth a note. Each detail takes a list of GPUs.
var modes = []struct {
	Note
	holds func(*device.BoardInfo) bool
}{
	{
		Note{"persistence", "off on %s, so the driver starts again for each job", "Enable nvidia-persistenced."},
		func(b *device.BoardInfo) bool { return b.Persistence == device.Some(false) },
	},
	{
		Note{"ECC", "off on %s, so memory errors go unseen", "Run nvidia-smi -e 1, and reset the GPU."},
		func(b *device.BoardInfo) bool { return b.ECC == device.Some(false) && !b.PendingECC.Value },
	},
	{
		Note{"ECC", "off on %s until the next reset", "Reset the GPU, or reboot."},
		func(b *device.BoardInfo) bool { return b.ECC == device.Some(false) && b.PendingECC.Value },
	},
	{
		Note{"ECC", "goes off on %s at the next reset", "If that is not meant, run nvidia-smi -e 1."},
		func(b *device.BoardInfo) bool { return b.ECC.Value && b.PendingECC == device.Some(false) },
	},
}

// compared has the settings that like GPUs should share. A value that is not known is empty.
var compared = []struct {
	name, fix string
	value     func(*configuredGPU) string
}{
	{"VBIOS", "Ask the server's maker for one version.", func(g *configuredGPU) string { return g.Firmware }},
	{"power limit", "Set one limit with nvidia-smi -pl.", func(g *configuredGPU) string {
		if watts, known := g.Get(device.PowerLimit); known {
			return fmt.Sprintf("%.0f W", watts)
		}
		return ""
	}},
	{"clocks", "Reset the application clocks with nvidia-smi -rac.", func(g *configuredGPU) string {
		if graphics, memory := g.board.GraphicsClock, g.board.MemoryClock; graphics.OK && memory.OK {
			return fmt.Sprintf("%.0f MHz with memory at %.0f MHz", graphics.Value/1e6, memory.Value/1e6)
		}
		return ""
	}},
}

func settingNotes(devices []device.Device, boards Boards) (notes []Note) {
	var gpus []*configuredGPU
	for i := range devices {
		if dev := &devices[i]; dev.Kind == device.GPU {
			board, _ := boards.Of(&dev.Identity) // without it, its settings are absent
			gpus = append(gpus, &configuredGPU{dev, board})
		}
	}
	for _, mode := range modes {
		if in := slices.DeleteFunc(slices.Clone(gpus), func(g *configuredGPU) bool { return !mode.holds(&g.board) }); len(in) > 0 {
			notes = append(notes, Note{mode.Name, fmt.Sprintf(mode.Detail, listGPUs(in)), mode.Fix})
		}
	}
	for _, peers := range groups(gpus, (*configuredGPU).isLike) {
		notes = append(notes, differences(peers)...)
	}
	return notes
}

func differences(peers []*configuredGPU) (notes []Note) {
	for _, setting := range compared {
		var values []string
		for _, same := range groups(peers, func(a, b *configuredGPU) bool { return setting.value(a) == setting.value(b) }) {
			if value := setting.value(same[0]); value != "" {
				values = append(values, value+" on "+listGPUs(same))
			}
		}
		if len(values) > 1 {
			notes = append(notes, Note{setting.name, "like GPUs differ: " + strings.Join(values, "; "), setting.fix})
		}
	}
	return notes
}

// groups keeps the order in which the groups first appear.
func groups(gpus []*configuredGPU, together func(a, b *configuredGPU) bool) (all [][]*configuredGPU) {
	for _, g := range gpus {
		if at := slices.IndexFunc(all, func(group []*configuredGPU) bool { return together(group[0], g) }); at >= 0 {
			all[at] = append(all[at], g)
		} else {
			all = append(all, []*configuredGPU{g})
		}
	}
	return all
}

func listGPUs(gpus []*configuredGPU) string {
	var indexes []string
	for _, g := range gpus {
		indexes = append(indexes, strconv.Itoa(g.Index))
	}
	return "GPU " + strings.Join(indexes, ", ")
}
