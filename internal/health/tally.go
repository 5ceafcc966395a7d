package health

import (
	"maps"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// Source is where an XID was learned.
type Source uint8

// The sources.
const (
	FromNVML Source = iota
	FromKernel
)

const (
	// echoWindow is how long after one source the other may report the same XID.
	echoWindow = 10 * time.Second
	// mostCodes bounds the codes of one GPU. Further ones that the catalogue lacks count as otherCode.
	mostCodes = 128
	// otherCode is NVML's own code for an unknown XID.
	otherCode = 999
)

// Tally counts one GPU's XIDs, each once though two sources report it.
type Tally struct {
	counts gpu.XIDCounts
	ahead  map[int]lead
}

// lead is the reports of one code by one source that the other has not repeated.
type lead struct {
	source Source
	count  int
	latest time.Time
}

// Add returns the code under which the XID was counted, or false if it was an echo.
func (t *Tally) Add(now time.Time, source Source, code int) (int, bool) {
	if t.ahead == nil {
		t.ahead, t.counts.ByCode = map[int]lead{}, map[int]int{}
	}
	if _, listed := catalogue[code]; !listed && t.counts.ByCode[code] == 0 && len(t.counts.ByCode) >= mostCodes {
		code = otherCode
	}
	l := t.ahead[code]
	if now.Sub(l.latest) > echoWindow {
		l.count = 0
	}
	if l.count > 0 && l.source != source {
		l.count--
		t.ahead[code] = l
		return code, false
	}
	t.ahead[code] = lead{source, l.count + 1, now}
	t.counts.ByClass[Describe(code).Class]++
	t.counts.ByCode[code]++
	t.counts.Last = code
	return code, true
}

// Counts returns a copy of the counts.
func (t *Tally) Counts() gpu.XIDCounts {
	counts := t.counts
	counts.ByCode = maps.Clone(counts.ByCode)
	return counts
}
