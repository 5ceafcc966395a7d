package usage

import "github.com/otelcol-gpu/otelcol-gpu/internal/device"

// Prices says what things cost. Readers need not look at it.
type Prices struct {
	KWh device.Opt[float64]
}
