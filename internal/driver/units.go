//go:build linux && cgo

package driver

// unit turns a driver value into a base unit, and bounds what can be true.
// The bounds are in the driver's unit, and exclude its all-ones markers.
type unit struct {
	times, over float64
	low, high   float64
}

var (
	percent            = unit{1, 100, 0, 100}
	fanPercent         = unit{1, 100, 0, 250}
	byteCount          = unit{1, 1, 0, 1 << 50}
	capacity           = unit{1, 1, 1, 1 << 50}
	milliwatts         = unit{1, 1e3, 1, 10e6}
	millijoules        = unit{1, 1e3, 0, 1 << 62}
	celsius            = unit{1, 1, 1, 150} // 0 stands for "no sensor"
	celsiusLimit       = unit{1, 1, 40, 150}
	celsiusLeft        = unit{1, 1, -100, 200}
	megahertz          = unit{1e6, 1, 1, 100e3}
	pState             = unit{1, 1, 0, 15}
	generation         = unit{1, 1, 1, 10}
	lanes              = unit{1, 1, 1, 32}
	tally              = unit{1, 1, 0, 1 << 62}
	kibibytes          = unit{1024, 1, 0, 1 << 52}
	kibibytesPerSecond = unit{1024, 1, 0, 1 << 30}
	mebibytesPerSecond = unit{1 << 20, 1, 0, 1 << 20}
	nanoseconds        = unit{1, 1e9, 0, 1 << 62}
	mask               = unit{1, 1, 0, 1<<24 - 1}
	ratio              = unit{1, 1, 0, 1}
)

func (u unit) convert(raw float64) (float64, bool) {
	return raw * u.times / u.over, raw >= u.low && raw <= u.high
}
