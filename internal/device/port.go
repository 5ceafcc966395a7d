package device

import (
	"cmp"
	"strconv"
	"strings"
	"time"
)

// Port is an InfiniBand or RoCE port that serves GPUs, as it was last read. Its Key is the adapter and the port's number,
// such as mlx5_0:1. Its Name is the same, its Index is -1, and its BusID is the adapter's.
type Port struct {
	Identity
	Address  PortAddress
	Presence PortPresence
	// Board is the adapter's board id, which tells one product from another with the same chip.
	Board    string
	Ethernet bool
	// Bond is true for the one port that stands for all the bonded links of a card.
	Bond bool

	// Time is when the state was read.
	Time time.Time
	// Up is true for a port that can carry traffic.
	Up Opt[bool]
	// Linked and Disabled tell more of an InfiniBand port that is not up. The first has a link, which no subnet manager has
	// activated. The second is not looking for one.
	Linked, Disabled bool
	// Booting is true so soon after the boot that ports may still be coming up.
	Booting bool
	// Rate is the link's speed in bytes a second. It is absent unless the port is up.
	Rate Opt[float64]
	// LinksUp counts the links of a bond that are up.
	LinksUp Opt[int]
	Counts  [NumPortCounters]Opt[PortCount]

	// NearestGPUs has the GPUs with the shortest way to the port over PCIe. SharesSwitch is true if a switch joins them to it.
	NearestGPUs  []Key
	SharesSwitch bool
	PCIePath     PCIePath
	// Health is absent for a port that was never cabled.
	Health Opt[Verdict]
}

// PortAddress says which port is meant.
type PortAddress struct {
	Adapter string `json:"adapter"`
	// BusID is empty if sysfs does not show it.
	BusID  string `json:"bus_id,omitempty"`
	Number int    `json:"number"`
}

// NewPort returns a port of which only the address is known.
func NewPort(a PortAddress) Port {
	name := a.Adapter + ":" + strconv.Itoa(a.Number)
	return Port{Address: a, Identity: Identity{Key: Key(name), Kind: NetworkPort, Name: name, Index: -1, BusID: a.BusID}}
}

// Place is the part of the address that outlasts a renaming. The kernel numbers adapters as it finds them, so one that
// fails to come up changes the names of those after it.
func (a PortAddress) Place() PortAddress {
	if a.BusID != "" {
		a.Adapter = ""
	}
	return a
}

// Card is the same for the ports of one card, each of which may be a PCI function with a name of its own.
func (a PortAddress) Card() string {
	slot, _, _ := strings.Cut(a.BusID, ".")
	return cmp.Or(slot, a.Adapter)
}

// PortPresence says what has become of a port that was once up.
type PortPresence uint8

// The presences.
const (
	PortListed PortPresence = iota
	// PortUnlisted is a port whose adapter the kernel no longer offers. PortOffBus is one that has left the PCI bus too.
	PortUnlisted
	PortOffBus
	// PortReassigned is one that has gone for a good reason: to a virtual machine, a network namespace or a bond.
	PortReassigned
)

// PortCounter is one of a port's counters.
type PortCounter uint8

// The counters. They are read in this order, so that errors which a link's fall has caused are not seen before that fall.
const (
	PortTransmitted PortCounter = iota
	PortReceived
	PortIntegrityErrors
	PortSymbolErrors
	PortRecoveries
	PortOverruns
	PortReceiveErrors
	PortAckTimeouts
	PortSlowRestarts
	PortDiscards
	PortLinkDowned
	// PortCarrierChanges is that of a RoCE port's network interface. It counts a link's rise as well as its fall.
	PortCarrierChanges
	NumPortCounters
)

// PortCount is a counter's value, and when that was read. Traffic is in bytes.
type PortCount struct {
	Value int64
	Time  time.Time
}

// The ceilings are from the widths of InfiniBand's PortCounters (drivers/infiniband/core/sysfs.c), which do not wrap.
var portCounters = [NumPortCounters]struct {
	name    string
	ceiling int64
}{
	PortTransmitted:     {"port_xmit_data", 0},
	PortReceived:        {"port_rcv_data", 0},
	PortIntegrityErrors: {"local_link_integrity_errors", 1<<4 - 1},
	PortSymbolErrors:    {"symbol_error", 1<<16 - 1},
	PortRecoveries:      {"link_error_recovery", 1<<8 - 1},
	PortOverruns:        {"excessive_buffer_overrun_errors", 1<<4 - 1},
	PortReceiveErrors:   {"port_rcv_errors", 1<<16 - 1},
	PortAckTimeouts:     {"local_ack_timeout_err", 0},
	PortSlowRestarts:    {"roce_slow_restart", 0},
	PortDiscards:        {"port_xmit_discards", 1<<16 - 1},
	PortLinkDowned:      {"link_downed", 1<<8 - 1},
	PortCarrierChanges:  {"carrier_changes", 0},
}

// String returns the name of the counter's file in sysfs.
func (c PortCounter) String() string { return portCounters[c].name }

// Ceiling returns the value at which the counter stops, or 0 if it does not.
func (c PortCounter) Ceiling() int64 { return portCounters[c].ceiling }

// IsError reports whether the counter stays at 0 on a port that has had no trouble.
func (c PortCounter) IsError() bool {
	return c != PortTransmitted && c != PortReceived && c != PortCarrierChanges
}
