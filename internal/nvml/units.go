//go:build linux && cgo

package nvml

import (
	"encoding/binary"
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// unit converts a value of the driver to a base unit, and bounds what can be true. The bounds are in the driver's unit,
// and exclude the value with all bits set, which the driver gives for "not available".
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
	celsiusMargin      = unit{1, 1, -100, 200}
	megahertz          = unit{1e6, 1, 1, 100e3}
	pState             = unit{1, 1, 0, 15}
	generation         = unit{1, 1, 1, 10}
	lanes              = unit{1, 1, 1, 32}
	unitless           = unit{1, 1, 0, 1 << 62}
	kibibytes          = unit{1024, 1, 0, 1 << 52}
	kibibytesPerSecond = unit{1024, 1, 0, 1 << 30}
	mebibytesPerSecond = unit{1 << 20, 1, 0, 1 << 20}
	nanoseconds        = unit{1, 1e9, 0, 1 << 62}
	mask               = unit{1, 1, 0, 1<<24 - 1}
	recoveryCode       = unit{1, 1, 0, 63}
	ratio              = unit{1, 1, 0, 1}
)

// convert returns the value in the base unit, and whether it is within the bounds.
func (u unit) convert(raw float64) (float64, bool) {
	return raw * u.times / u.over, raw >= u.low && raw <= u.high
}

type integer interface {
	~int | ~int32 | ~uint32 | ~uint64
}

// toFloat returns NaN, which no unit accepts, for a 32-bit answer with all bits set.
func toFloat[T integer](v T) float64 {
	if uint64(v) == math.MaxUint32 {
		return math.NaN()
	}
	return float64(v)
}

// decodeValue reads an nvmlValue_t. It returns NaN for an unknown type, for a 16-bit or 32-bit value with all bits set,
// and for an integer that is typed as a double, which would read as a subnormal number.
func decodeValue(kind nvml.ValueType, value [8]byte) float64 {
	wide, narrow := binary.NativeEndian.Uint64(value[:]), binary.NativeEndian.Uint32(value[:])
	switch kind {
	case nvml.VALUE_TYPE_DOUBLE:
		if wide == 0 || wide >= 1<<52 {
			return math.Float64frombits(wide)
		}
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		return toFloat(narrow)
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG:
		return toFloat(wide)
	case nvml.VALUE_TYPE_SIGNED_LONG_LONG:
		return float64(int64(wide))
	case nvml.VALUE_TYPE_SIGNED_INT:
		return float64(int32(narrow))
	case nvml.VALUE_TYPE_UNSIGNED_SHORT:
		if short := binary.NativeEndian.Uint16(value[:]); short != math.MaxUint16 {
			return float64(short)
		}
	}
	return math.NaN()
}

// partOf returns part, or NaN if it exceeds the whole. A whole of 0 is unknown.
func partOf(part, whole uint64) float64 {
	if whole > 0 && part > whole {
		return math.NaN()
	}
	return float64(part)
}
