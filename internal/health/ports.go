package health

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

var portRules = table{}

// portMemo is what the checks of a port keep from one collection to the next.
type portMemo struct{}

// portStates is what a tracker knows of the network ports. The tracker's mutex guards it.
type portStates struct{}

// savedPort is the stored form of what is known of one port.
type savedPort struct{}

// isAdapterLine reports whether a record of the kernel log tells of a fault of a network adapter.
func isAdapterLine(string) bool { return false }

// noteAdapterLine is called without the tracker's mutex. The methods below are called with it.
func (*Tracker) noteAdapterLine(kernellog.Record) {}

func (*Tracker) assessPorts(*device.Snapshot) {}

func (*Tracker) savePorts() []savedPort { return nil }

func (*Tracker) restorePorts([]savedPort, device.Past) {}

// clearPort reports whether the key is that of a port.
func (*Tracker) clearPort(device.Key, string, time.Time) bool { return false }

func (*Tracker) portVerdicts(func(*device.Identity, *device.Verdict) bool) {}
