package allocation

import (
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Despite their names, these lines are quotas. flex:ai rewrites the file without truncating it, so old text can follow,
// and only the first line of each name counts.
var (
	flexMemory = regexp.MustCompile(`(?m)^UsedMem:[ \t]*([0-9]{1,9})[ \t\r]*$`)
	flexCores  = regexp.MustCompile(`(?m)^UsedCores:[ \t]*([0-9]{1,3})[ \t\r]*$`)
)

func parseFlexAI(config string) device.Quota {
	first := func(line *regexp.Regexp) (value float64) {
		if m := line.FindStringSubmatch(config); m != nil {
			value, _ = strconv.ParseFloat(m[1], 64) // The pattern matches only digits.
		}
		return value
	}
	percent := first(flexCores)
	if percent > 100 {
		percent = 0
	}
	return declared(device.SourceFlexAI, first(flexMemory)*(1<<20), percent/100)
}

// flexAI is what flex:ai declares for one container.
type flexAI struct {
	// deviceIDs is the text that lists the container's GPUs. If it is empty, the quota applies to any GPU.
	deviceIDs string
	declared  device.Quota
}

// readFlexAI reads the directory that flex:ai mounts into a container.
func readFlexAI(path string) flexAI {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return flexAI{}
	}
	defer func() { _ = dir.Close() }() // It was only read.
	return flexAI{readConfined(dir, "vgpu-ids.config"), parseFlexAI(readConfined(dir, "vgpu.config"))}
}

func (f flexAI) quota(dev *device.Device) device.Quota {
	if f.deviceIDs != "" && (dev.UUID == "" || !strings.Contains(f.deviceIDs, dev.UUID)) {
		return device.Quota{}
	}
	return f.declared
}

// grants returns nothing unless both files could be read.
func (f flexAI) grants() (grants []grant) {
	if f.declared == (device.Quota{}) {
		return nil
	}
	compute := f.declared.ComputeLimit.Value.Value
	p := portion{source: device.SourceFlexAI, memory: f.declared.MemoryLimit.Value.Value, compute: compute, computeLimit: compute}
	for _, uuid := range uuidsIn(f.deviceIDs) {
		grants = append(grants, grant{uuid, p})
	}
	return grants
}

// readConfined reads a file that the workload can replace. A symbolic link in its place cannot lead out of dir, and a
// pipe in its place cannot block.
func readConfined(dir *os.Root, name string) string {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(f, 4096)) // After an error, the part that was read is used.
	return string(content)
}
