package state

import (
	"fmt"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// VerdictsFormat is the file from which any user can learn what the Collector thinks of each GPU.
var VerdictsFormat = Format{Name: "verdicts", Version: 1, Public: true}

// Verdicts names no workload and no user. The file is written when it changes. Its modification time is set at each
// collection, which costs far less.
type Verdicts struct {
	// Interval is the time between collections.
	Interval time.Duration      `json:"interval_ns"`
	Driver   device.DriverState `json:"driver"`
	GPUs     []DeviceVerdict    `json:"gpus"`
	Ports    []DeviceVerdict    `json:"ports,omitempty"`
	// Gaps is nil only in a file from before conditions said whether they drain.
	Gaps *Gaps `json:"gaps,omitempty"`
	// Ignored is the receiver's health.ignore, for whoever must look at the GPUs in its place.
	Ignored device.Ignored `json:"ignored,omitzero"`

	// Collected is the time of the last collection, and BootID the boot that it was in. Reading the file sets them.
	Collected time.Time `json:"-"`
	BootID    string    `json:"-"`
}

// DeviceVerdict is the last verdict on one GPU or network port.
type DeviceVerdict struct {
	Key        device.Key         `json:"id"`
	UUID       string             `json:"uuid,omitempty"`
	BusID      string             `json:"bus_id,omitempty"`
	Index      int                `json:"index"`
	Name       string             `json:"name,omitempty"`
	State      device.HealthState `json:"state"`
	Action     device.Action      `json:"action"`
	Conditions []device.Condition `json:"conditions,omitempty"`
	// Serial and Firmware are for a ticket about a GPU that no longer answers.
	Serial   string `json:"serial,omitempty"`
	Firmware string `json:"firmware,omitempty"`
}

// Verdicts returns the receiver's last verdicts, or nil if it has given none.
func (r *Receiver) Verdicts() (*Verdicts, error) {
	found, modified, err := read[Verdicts](r.public, VerdictsFormat.file(), VerdictsFormat)
	if err != nil {
		if err = unlessMissing(err); err != nil {
			err = fmt.Errorf("%s/%s: %w", r.public.Name(), VerdictsFormat.file(), err)
		}
		return nil, err
	}
	found.Data.Collected, found.Data.BootID = modified, found.Saved.BootID
	return found.Data, nil
}

// NoteCollection says that the verdicts that were last written still held at a collection.
func (f *Folder) NoteCollection(at time.Time) error {
	return f.public.Chtimes(VerdictsFormat.file(), at, at)
}
