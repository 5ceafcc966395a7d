package network

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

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
		// A port that is up with its name, where none has been up before, is the same one with another bus id.
		moved := device.Some(false)
		if namesake >= 0 && !slices.ContainsFunc(expected, r.list.entries[namesake].has) {
			moved = r.isUp(r.list.entries[namesake], address.Number)
		}
		if !moved.OK {
			continue
		}
		bonded := slices.ContainsFunc(ports, func(p device.Port) bool { return p.Bond && p.Address.Card() == address.Card() })
		if moved.Value || bonded || slices.ContainsFunc(excluded, has) {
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

// isUp is absent while that has not been read.
func (r *Reader) isUp(e *entry, number int) device.Opt[bool] {
	if e.virtual {
		return device.Some(false)
	}
	d, ports := r.adapters[e.name].last(e)
	if d == nil || !d.complete {
		return device.Opt[bool]{}
	}
	for i := range ports {
		if p := &ports[i]; p.Address.Number == number && !d.managesSwitches && (!p.Ethernet || r.servesGPUs(e, nil)) {
			return p.Up
		}
	}
	return device.Some(false)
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
	// sysfs hides an adapter that was moved to a pod's network namespace, but not its device for verbs.
	if device.IsPassthroughDriver(filepath.Base(target)) || exists(link+"/infiniband_verbs") {
		return device.PortReassigned
	}
	return device.PortUnlisted
}
