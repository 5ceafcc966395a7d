package nvml

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// The forms are those of NVSWITCH_PRINT_SXID and kernel_nvlink_gh100.c in NVIDIA/open-gpu-kernel-modules.
var (
	sxidLine = regexp.MustCompile(`^nvidia-nvswitch[0-9]+: SXid \(PCI:` + pciAddress + `\): ([0-9]{1,6}), *`)
	// sxidHead is how the text after the code begins. Some errors have neither a severity nor a link.
	sxidHead = regexp.MustCompile(`(?i)^(?:(non-?)?(fatal)\b[, ]*)?(?:Link ([0-9]{1,3})\b)?`)

	discoveryLine = regexp.MustCompile(`^NVRM: (?:GPU[0-9]+ )?knvlink(?:UpdatePostRxDetectLinkMask|DiscoverPostRxDetLinks)_\w+: .*(?i:failed)`)
)

// stopsWholeSwitch reports whether NVIDIA's guide to Fabric Manager lists an SXid as always fatal to the whole fabric.
// It adds 10006, with which a switch that is too hot shuts down, and whose lines name no severity (therm_ls10.c).
func stopsWholeSwitch(code int) bool {
	return code == 10003 || code == 10006 || code == 12020 || code == 22003 || code == 22011 || code >= 23001 && code <= 23017
}

// ParseSXID implements device.Vendor.
func (Vendor) ParseSXID(record string) (sxid device.SXID, ok bool) {
	m := sxidLine.FindStringSubmatch(record)
	if m == nil {
		return sxid, false
	}
	detail := strings.TrimSpace(record[len(m[0]):])
	// The driver follows an error's line with two more, which have its code and its registers.
	if strings.HasPrefix(detail, "Severity ") || strings.HasPrefix(detail, "Data ") {
		return sxid, false
	}
	sxid.Code, _ = strconv.Atoi(m[2]) // only digits match
	sxid.Switch, sxid.Detail = device.BusID(m[1]), device.Text(detail, longestDetail)
	head := sxidHead.FindStringSubmatch(detail)
	if negation, severity := head[1], head[2]; negation == "" {
		sxid.WholeSwitch = stopsWholeSwitch(sxid.Code)
		sxid.Fatal = severity != "" || sxid.WholeSwitch
	}
	if link, err := strconv.Atoi(head[3]); err == nil {
		sxid.Link = device.Some(link)
	}
	return sxid, true
}

// IsLinkDiscoveryFailure implements device.Vendor.
func (Vendor) IsLinkDiscoveryFailure(record string) bool { return discoveryLine.MatchString(record) }

// FabricManagerName implements device.Vendor.
func (Vendor) FabricManagerName() string { return "nv-fabricmanager" }
