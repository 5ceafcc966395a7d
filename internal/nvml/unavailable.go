//go:build !linux || !cgo

package nvml

import (
	"errors"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Library stands in for NVML, which this build cannot load.
type Library struct{ device.Driver }

// Available says why this build cannot read GPUs.
func Available() error {
	return errors.New("reading NVIDIA GPUs needs Linux and a build with cgo (CGO_ENABLED=1, or cgo_enabled: true for ocb)")
}

// New returns a library that must not be used: see Available.
func New(string) *Library { return &Library{} }

// Readings is empty, since this build can read nothing.
func Readings() device.Set { return device.Set{} }

// Loaded is always false.
func (*Library) Loaded() bool { return false }

// Path is always empty.
func (*Library) Path() string { return "" }
