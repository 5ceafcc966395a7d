package network

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// findAbsent says what has become of each expected port whose adapter is not listed, or no longer counts.
func (r *Reader) findAbsent(ctx context.Context, expected []device.PortAddress, ports []device.Port, excluded []*entry) (absent []device.Port) {
	for _, address := range expected {
		has := func(e *entry) bool { return e.has(address) }
		if slices.ContainsFunc(r.list.entries, func(e *entry) bool { return has(e) && !slices.Contains(excluded, e) }) {
			continue
		}
		p, answered := device.NewPort(address), true
		namesake := slices.IndexFunc(r.list.entries, func(e *entry) bool { return e.name == address.Adapter })
		// An adapter with its name, in a place where none is missed, is the same one with another bus id.
		moved := namesake >= 0 && !slices.ContainsFunc(expected, r.list.entries[namesake].has)
		bonded := slices.ContainsFunc(ports, func(p device.Port) bool { return p.Bond && p.Address.Card() == address.Card() })
		if moved || bonded || slices.ContainsFunc(excluded, has) {
			p.Presence = device.PortReassigned
		} else {
			p.Presence, answered = inTime(ctx, &r.searching, func() device.PortPresence { return presence(r.root, address.BusID) })
		}
		if namesake >= 0 {
			p.Key += device.Key("@" + address.BusID)
		}
		if answered {
			absent = append(absent, p)
		}
	}
	return absent
}

// presence looks on the bus for the function of an adapter that is not listed.
func presence(root, busID string) device.PortPresence {
	if busID == "" {
		return device.PortUnlisted
	}
	link := functionLink(root, busID)
	if _, err := os.Lstat(link); errors.Is(err, fs.ErrNotExist) && exists(filepath.Dir(link)) {
		return device.PortOffBus
	}
	target, _ := os.Readlink(link + "/driver") // a function with no driver has not been given away
	driver := filepath.Base(target)
	passedThrough := strings.Contains(driver, "vfio") || driver == "pci-stub" || driver == "pciback"
	// sysfs hides an adapter that was moved to a pod's network namespace, but not its device for verbs.
	if passedThrough || exists(link+"/infiniband_verbs") {
		return device.PortReassigned
	}
	return device.PortUnlisted
}
