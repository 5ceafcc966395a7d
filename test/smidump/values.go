package smidump

import (
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// returnCodes are NVML's texts for its return codes. nvidia-smi prints one in place of a figure that it could not get.
var returnCodes = words{
	"Success": 0, "Uninitialized": 1, "Invalid Argument": 2, "Not Supported": 3, "Insufficient Permissions": 4, "Not Found": 6,
	"Insufficient Size": 7, "Insufficient External Power": 8, "Driver Not Loaded": 9, "Timeout": 10, "Function Not Found": 13,
	"Corrupted infoROM": 14, gpuLost: 15, needsReset: 16, "In use by another client": 19, "Insufficient Memory": 20, "No data": 21,
	"Insufficient Resources": 23, "Requested functionality has been deprecated": 26, "Unknown Error": unknownError,
}

const (
	gpuLost      = "GPU is lost"
	needsReset   = "GPU requires reset"
	unknownError = 999
)

func isPlaceholder(text string) bool {
	text = strings.Trim(text, "[]")
	_, isCode := returnCodes.find(text)
	return isCode || slices.Contains([]string{"", "N/A", "Unknown"}, text) || strings.HasPrefix(text, "Not available in")
}

// A format turns a figure into the driver's unit.
type format interface {
	find(text string) (int64, bool)
}

// words is the format of a figure that is one of a few words.
type words map[string]int64

func (w words) find(text string) (int64, bool) {
	for word, value := range w {
		if strings.EqualFold(word, text) {
			return value, true
		}
	}
	return 0, false
}

// quantity is the format of a number with a unit. One of that unit is scale of the driver's.
type quantity struct {
	unit  string
	scale int64
}

var (
	count     = quantity{"", 1}
	banks     = quantity{"bank(s)", 1}
	percent   = quantity{"%", 1}
	celsius   = quantity{"C", 1}
	megahertz = quantity{"MHz", 1}
	lanes     = quantity{"x", 1}
	kilobytes = quantity{"KB/s", 1}
	mebibytes = quantity{"MiB", 1 << 20}
	watts     = quantity{"W", 1000}
	micros    = quantity{"us", 1000}
	yesNo     = words{"No": 0, "Yes": 1}
	decimal   = regexp.MustCompile(`^-?\d{1,20}(\.\d{1,6})?$`)
	numeric   = regexp.MustCompile(`^-?\d`)
)

func (q quantity) find(text string) (int64, bool) {
	digits, hasUnit := strings.CutSuffix(text, q.unit)
	if digits = strings.TrimSpace(digits); !hasUnit || !decimal.MatchString(digits) {
		return 0, false
	}
	n, _ := new(big.Rat).SetString(digits)
	n.Mul(n, big.NewRat(q.scale, 1))
	// A count past the signed range wraps, as the simulator expects of the driver's all-ones marker.
	if whole := n.Num(); n.IsInt() && whole.IsUint64() {
		return int64(whole.Uint64()), true
	}
	return n.Num().Int64(), n.IsInt() && n.Num().IsInt64()
}

// value returns the figure at the first of the paths that has one. A number that cannot be read is an error.
// A word that is not known may be a newer driver's, and is left out with a warning.
func (c *converter) value(e element, f format, paths ...string) (int64, bool) {
	for _, path := range paths {
		text := e.text(path)
		if n, ok := f.find(text); ok {
			return n, true
		}
		q, isQuantity := f.(quantity)
		switch {
		case isPlaceholder(text):
		case isQuantity && numeric.MatchString(text):
			c.fail("%s is %.40q, where nvidia-smi prints a figure like %q", path, text, strings.TrimSpace("12 "+q.unit))
		default:
			c.warn("%s is %.40q, which is not understood", path, text)
		}
	}
	return 0, false
}

func (c *converter) integer(e element, path string) (int64, bool) { return c.value(e, count, path) }

// sum adds the counts that are there.
func (c *converter) sum(e element, paths ...string) (total int64, known bool) {
	for _, path := range paths {
		n, ok := c.integer(e, path)
		total, known = total+n, known || ok
	}
	return total, known
}
