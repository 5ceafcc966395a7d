package health

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

const (
	xidOn3B      = "NVRM: Xid (PCI:0000:3b:00): "
	fatalLink    = "149, NETIR Fatal XC0 i0 Link -1 (0x000fe406 0x00000000)"
	nonfatalLink = "149, NETIR_BER_EVENT Nonfatal XC0 i0 Link 03 (0x00000013 0x00000000)"
)

var vendor nvml.Vendor

func second(n float64) time.Time {
	return time.Unix(1e9, 0).Add(time.Duration(n * float64(time.Second)))
}

// line returns the report of an XID's line that was logged and read at a second.
func line(t *testing.T, at float64, text string) xidReport {
	t.Helper()
	r, _, ok := lineReport(vendor, kernellog.Record{Text: xidOn3B + text, Since: second(at)}, second(at))
	require.True(t, ok, text)
	return r
}

func event(at float64, code int) xidReport { return eventReport(vendor.XID(code), second(at)) }

func TestLoggedRecoveryServesOnlyWhileTheDriverCannotBeAsked(t *testing.T) {
	g := testGPU{}
	after := func(text string, values readings) string {
		if text != "" {
			r := line(t, 0, "154, GPU recovery action changed from 0x0 (None) to "+text)
			r.until = time.Now()
			g.record.noteXID(&r)
		}
		var dev device.Device
		for r, v := range values {
			dev.Put(r, v)
		}
		g.observe(time.Time{}, &dev, nil)
		return summary(&g)
	}
	const failed = "failed recovery_action/reset_gpu"
	require.Equal(t, failed, after("0x1 (GPU Reset Required)", readings{device.Energy: 100}))
	require.Equal(t, failed, after("", readings{device.Energy: 200}))
	require.Equal(t, failed, after("", readings{device.Energy: 1}))
	require.Equal(t, "ok", after("", readings{device.Energy: 1}))
	require.Equal(t, "degraded recovery_action/drain_gpu", after("0x3 (Drain P2P)", nil))
	require.Equal(t, "ok", after("0x0 (None)", nil))
	require.Equal(t, "ok", after("0x1 (GPU Reset Required)", readings{device.RecoveryAction: 0}))
}

// countAll returns how many of the reports are counted, by class.
func countAll(reports ...xidReport) [3]int {
	var (
		xids   xidCounter
		record record
	)
	for _, r := range reports {
		if xids.add(&r, record.latched(r.Code)) {
			record.noteXID(&r)
		}
	}
	return xids.report(time.Time{}).ByClass
}

func TestOneFaultCountsOnce(t *testing.T) {
	fallenOff, _, _ := lineReport(vendor, kernellog.Record{Text: "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", Since: second(0)}, second(0))
	polled := line(t, 60, "31, MMU Fault")
	polled.since = second(0)
	for name, c := range map[string]struct {
		reports []xidReport
		want    [3]int
	}{
		"an event for each channel": {[]xidReport{event(0, 79), event(0, 79), event(1, 79)}, [3]int{0, 0, 1}},
		"every source":              {[]xidReport{line(t, 0, "79, GPU has fallen off the bus."), fallenOff, event(0, 79), event(0, 79)}, [3]int{0, 0, 1}},
		"every source, backwards":   {[]xidReport{event(0, 79), event(0, 79), fallenOff, line(t, 0, "79, GPU has fallen off the bus.")}, [3]int{0, 0, 1}},
		"a line for each channel": {
			[]xidReport{line(t, 0, "48, DBE"), line(t, 0, "48, pid=7, name=a, Ch 00000008"), line(t, 0, "48, pid=7, name=a, channel 0x00000009")}, [3]int{0, 0, 1},
		},
		"two timeouts":                  {[]xidReport{line(t, 0, "119, Timeout"), event(0, 119), line(t, 6, "119, Timeout"), event(6, 119)}, [3]int{0, 0, 2}},
		"a minute apart":                {[]xidReport{line(t, 2, "79, x"), event(60, 79)}, [3]int{0, 0, 2}},
		"three of an application":       {[]xidReport{event(0, 31), event(0, 31), line(t, 1, "31, x"), line(t, 1, "31, x"), line(t, 1, "31, x"), event(2, 31)}, [3]int{3, 0, 0}},
		"a line read late":              {[]xidReport{event(1, 31), polled}, [3]int{1, 0, 0}},
		"lines read a minute late":      {[]xidReport{event(3, 31), event(18, 31), event(48, 31), polled, polled, polled}, [3]int{3, 0, 0}},
		"a code after its announcement": {[]xidReport{eventReport(nvml.Announcement(), second(0)), event(3, 79)}, [3]int{0, 0, 1}},
		"a name of several bytes":       {[]xidReport{line(t, 0, "95, x"), line(t, 0, "95, pid=7, name=训练\n, Ch 00000008")}, [3]int{0, 0, 1}},
		"events of a fatal line":        {[]xidReport{line(t, 0, fatalLink), event(0, 149), event(0, 149)}, [3]int{0, 0, 1}},
		"a line that is graver":         {[]xidReport{event(0, 149), line(t, 1, fatalLink)}, [3]int{0, 1, 1}},
		"a line that is milder":         {[]xidReport{line(t, 0, "74, NVLink: Nonfatal error"), event(0, 74)}, [3]int{0, 1, 0}},
	} {
		assert.Equal(t, c.want, countAll(c.reports...), name)
	}
}

func TestUnknownCodesAreBounded(t *testing.T) {
	var xids xidCounter
	for code := range 10_000 {
		r := event(0, 1000+code)
		xids.add(&r, false)
	}
	require.Len(t, xids.report(time.Time{}).ByCode, mostCodes+1)
	require.Equal(t, 10_000, xids.report(time.Time{}).ByClass[device.XIDWarning])
	require.Equal(t, device.UnknownXID, xids.report(time.Time{}).Last)
}

func TestDoubtfulLineCountsOnlyIfNVMLAgrees(t *testing.T) {
	doubtful := func(text string) xidReport {
		r := line(t, 0, text)
		r.doubtful = true
		return r
	}
	gone := eventReport(nvml.Announcement(), second(0))
	for name, c := range map[string]struct {
		reports  []xidReport
		recovery float64
		failure  error
		want     bool
	}{
		"a healthy GPU":          {reports: []xidReport{doubtful("79, x"), doubtful("119, x"), doubtful(fatalLink)}},
		"a slow GPU":             {reports: []xidReport{doubtful("79, x"), doubtful("119, x")}, failure: device.ErrUnresponsive},
		"a forbidden GPU":        {reports: []xidReport{doubtful("79, x")}, failure: device.ErrForbidden},
		"a drain":                {reports: []xidReport{doubtful("119, x")}, recovery: 3},
		"another fault":          {reports: []xidReport{doubtful("79, x")}, recovery: 1},
		"a reset, and any code":  {reports: []xidReport{doubtful("151, x"), doubtful("54, x")}, recovery: 1},
		"another code":           {reports: []xidReport{doubtful(fatalLink), event(0, 145)}},
		"a real nonfatal error":  {reports: []xidReport{doubtful(fatalLink), doubtful(nonfatalLink), doubtful(fatalLink), event(0, 149)}},
		"a lost GPU":             {reports: []xidReport{doubtful("79, x")}, failure: errors.New("unknown error"), want: true},
		"a request for a reset":  {reports: []xidReport{doubtful("119, x")}, recovery: 1, want: true},
		"an unavailable GPU":     {reports: []xidReport{doubtful("119, x"), gone}, want: true},
		"an event with its code": {reports: []xidReport{doubtful(fatalLink), event(0, 149)}, want: true},
	} {
		var p pendingXIDs
		recovery := device.Some(c.recovery)
		for _, r := range c.reports {
			require.True(t, p.hold(r, true), name)
		}
		counted := slices.ContainsFunc(p.due(vendor, second(20), recovery, c.failure), func(r repeatedReport) bool { return r.doubtful })
		assert.Equal(t, c.want, counted, name)
		assert.Empty(t, p.due(vendor, second(30), recovery, device.ErrLost), "%s: an old line is forgotten", name)
	}
}
