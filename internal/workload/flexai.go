package workload

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Despite their names these are quotas. The file is rewritten without being
// truncated, so only the first of each counts.
var (
	flexMemory = regexp.MustCompile(`(?m)^UsedMem:[ \t]*([0-9]{1,9})[ \t\r]*$`)
	flexCores  = regexp.MustCompile(`(?m)^UsedCores:[ \t]*([0-9]{1,3})[ \t\r]*$`)
)

func parseFlexAI(config string) device.Quota {
	first := func(line *regexp.Regexp) (value float64) {
		if m := line.FindStringSubmatch(config); m != nil {
			value, _ = strconv.ParseFloat(m[1], 64) // only digits match
		}
		return value
	}
	percent := first(flexCores)
	if percent > 100 {
		percent = 0
	}
	return declared(device.SourceFlexAI, first(flexMemory)*(1<<20), percent/100)
}

// flexAIQuota reads a pod's quota from the directory that flex:ai mounts into its container.
func flexAIQuota(root string, pod *device.WorkloadIdentity, dev *device.Device) device.Quota {
	if pod.Kind != device.WorkloadPod || pod.PodUID == "" || !filepath.IsLocal(pod.Container) {
		return device.Quota{}
	}
	dir, err := os.OpenRoot(filepath.Join(root, "etc/xpu", pod.PodUID, pod.Container))
	if err != nil {
		return device.Quota{}
	}
	defer func() { _ = dir.Close() }() // it was only read
	if ids := readConfined(dir, "vgpu-ids.config"); ids != "" && !strings.Contains(ids, dev.UUID) {
		return device.Quota{}
	}
	return parseFlexAI(readConfined(dir, "vgpu.config"))
}

// readConfined reads a file that a workload can replace: by a link, which cannot
// lead out of dir, or by a pipe, which cannot block.
func readConfined(dir *os.Root, name string) string {
	f, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(f, 4096)) // what was read still counts
	return string(content)
}
