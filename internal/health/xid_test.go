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
func line(t *testing.T, at float64, text string) Report {
	t.Helper()
	r, _, ok := LineReport(vendor, kernellog.Record{Text: xidOn3B + text, Since: second(at)}, second(at))
	require.True(t, ok, text)
	return r
}

func event(at float64, code int) Report { return EventReport(vendor.XID(code), second(at)) }

func TestLoggedRecoveryServesOnlyWhileTheDriverCannotBeAsked(t *testing.T) {
	j := Judge{Vendor: vendor, Record: &Record{}}
	after := func(text string, values readings) string {
		if text != "" {
			r := line(t, 0, "154, GPU recovery action changed from 0x0 (None) to "+text)
			j.Record.NoteXID(&r)
		}
		var dev device.Device
		for r, v := range values {
			dev.Put(r, v)
		}
		j.Observe(time.Time{}, &dev, nil, &Node{})
		return summary(&j)
	}
	const failed = "failed recovery_action/reset_gpu"
	require.Equal(t, failed, after("0x1 (GPU Reset Required)", readings{device.Energy: 100}))
	require.Equal(t, failed, after("", readings{device.Energy: 200}))
	require.Equal(t, "ok", after("", readings{device.Energy: 1}))
	require.Equal(t, "degraded recovery_action/drain_gpu", after("0x3 (Drain P2P)", nil))
	require.Equal(t, "ok", after("0x0 (None)", nil))
	require.Equal(t, "ok", after("0x1 (GPU Reset Required)", readings{device.RecoveryAction: 0}))
}

// countAll returns how many of the reports are counted, by class.
func countAll(reports ...Report) [3]int {
	var (
		tally  Tally
		record Record
	)
	for _, r := range reports {
		if tally.Add(&r, record.Stands(r.Code)) {
			record.NoteXID(&r)
		}
	}
	return tally.Counts().ByClass
}

func TestOneFaultCountsOnce(t *testing.T) {
	fallenOff, _, _ := LineReport(vendor, kernellog.Record{Text: "NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus.", Since: second(0)}, second(0))
	polled := line(t, 60, "31, MMU Fault")
	polled.Since = second(0)
	for name, c := range map[string]struct {
		reports []Report
		want    [3]int
	}{
		"an event for each channel": {[]Report{event(0, 79), event(0, 79), event(1, 79)}, [3]int{0, 0, 1}},
		"every source":              {[]Report{line(t, 0, "79, GPU has fallen off the bus."), fallenOff, event(0, 79), event(0, 79)}, [3]int{0, 0, 1}},
		"every source, backwards":   {[]Report{event(0, 79), event(0, 79), fallenOff, line(t, 0, "79, GPU has fallen off the bus.")}, [3]int{0, 0, 1}},
		"a line for each channel": {
			[]Report{line(t, 0, "48, DBE"), line(t, 0, "48, pid=7, name=a, Ch 00000008"), line(t, 0, "48, pid=7, name=a, channel 0x00000009")}, [3]int{0, 0, 1},
		},
		"two timeouts":                  {[]Report{line(t, 0, "119, Timeout"), event(0, 119), line(t, 6, "119, Timeout"), event(6, 119)}, [3]int{0, 0, 2}},
		"a minute apart":                {[]Report{line(t, 2, "79, x"), event(60, 79)}, [3]int{0, 0, 2}},
		"three of an application":       {[]Report{event(0, 31), event(0, 31), line(t, 1, "31, x"), line(t, 1, "31, x"), line(t, 1, "31, x"), event(2, 31)}, [3]int{3, 0, 0}},
		"a line read late":              {[]Report{event(1, 31), polled}, [3]int{1, 0, 0}},
		"lines read a minute late":      {[]Report{event(3, 31), event(18, 31), event(48, 31), polled, polled, polled}, [3]int{3, 0, 0}},
		"a code after its announcement": {[]Report{EventReport(nvml.Announcement(), second(0)), event(3, 79)}, [3]int{0, 0, 1}},
		"a name of several bytes":       {[]Report{line(t, 0, "95, x"), line(t, 0, "95, pid=7, name=训练\n, Ch 00000008")}, [3]int{0, 0, 1}},
		"events of a fatal line":        {[]Report{line(t, 0, fatalLink), event(0, 149), event(0, 149)}, [3]int{0, 0, 1}},
		"a line that is graver":         {[]Report{event(0, 149), line(t, 1, fatalLink)}, [3]int{0, 1, 1}},
		"a line that is milder":         {[]Report{line(t, 0, "74, NVLink: Nonfatal error"), event(0, 74)}, [3]int{0, 1, 0}},
	} {
		assert.Equal(t, c.want, countAll(c.reports...), name)
	}
}

func TestUnknownCodesAreBounded(t *testing.T) {
	var tally Tally
	for code := range 10_000 {
		r := event(0, 1000+code)
		tally.Add(&r, false)
	}
	require.Len(t, tally.Counts().ByCode, mostCodes+1)
	require.Equal(t, 10_000, tally.Counts().ByClass[device.XIDWarning])
	require.Equal(t, device.UnknownXID, tally.Counts().Last)
}

func TestDoubtfulLineCountsOnlyIfNVMLAgrees(t *testing.T) {
	doubtful := func(text string) Report {
		r := line(t, 0, text)
		r.Doubtful = true
		return r
	}
	gone := EventReport(nvml.Announcement(), second(0))
	for name, c := range map[string]struct {
		reports  []Report
		recovery float64
		failure  error
		want     bool
	}{
		"a healthy GPU":          {reports: []Report{doubtful("79, x"), doubtful("119, x"), doubtful(fatalLink)}},
		"a slow GPU":             {reports: []Report{doubtful("79, x"), doubtful("119, x")}, failure: device.ErrUnresponsive},
		"a forbidden GPU":        {reports: []Report{doubtful("79, x")}, failure: device.ErrForbidden},
		"a drain":                {reports: []Report{doubtful("119, x")}, recovery: 3},
		"another fault":          {reports: []Report{doubtful("79, x")}, recovery: 1},
		"a reset, and any code":  {reports: []Report{doubtful("151, x"), doubtful("54, x")}, recovery: 1},
		"another code":           {reports: []Report{doubtful(fatalLink), event(0, 145)}},
		"a real nonfatal error":  {reports: []Report{doubtful(fatalLink), doubtful(nonfatalLink), doubtful(fatalLink), event(0, 149)}},
		"a lost GPU":             {reports: []Report{doubtful("79, x")}, failure: errors.New("unknown error"), want: true},
		"a request for a reset":  {reports: []Report{doubtful("119, x")}, recovery: 1, want: true},
		"an unavailable GPU":     {reports: []Report{doubtful("119, x"), gone}, want: true},
		"an event with its code": {reports: []Report{doubtful(fatalLink), event(0, 149)}, want: true},
	} {
		var (
			p      Pending
			values device.Readings
		)
		values.Put(device.RecoveryAction, c.recovery)
		for _, r := range c.reports {
			require.True(t, p.Hold(r, true), name)
		}
		counted := slices.ContainsFunc(p.Settle(vendor, second(20), &values, c.failure), func(r Repeated) bool { return r.Doubtful })
		assert.Equal(t, c.want, counted, name)
		assert.Empty(t, p.Settle(vendor, second(30), &values, device.ErrLost), "%s: an old line is forgotten", name)
	}
}
