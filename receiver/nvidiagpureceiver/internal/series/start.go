package series

import (
	"cmp"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// LongAgo is the start time of a counter that was 0 at a time that nobody knows. The cumulativetodelta processor takes
// the whole total of a series that it does not remember as new, unless the series began before the processor did.
// The processor may run on an older host, so the time of the boot would not do.
var LongAgo = time.Date(2010, time.January, 1, 0, 0, 0, 0, time.UTC)

var longAgo = pcommon.NewTimestampFromTime(LongAgo)

// processorMemory is how long cumulativetodelta surely remembers a series that has no points. Its default max_staleness
// is an hour, and points take time to get there.
const processorMemory = 55 * time.Minute

// setStart gives the series' next point its start time. resource is the hash of the point's resource.
func (s *series) setStart(point pmetric.NumberDataPoint, isCounter bool, resource uint64) {
	since, at, value := point.StartTimestamp(), point.Timestamp(), valueOf(point)
	moved := s.origin != nil && s.origin.hash != resource
	hasRecentStart := since == longAgo && s.start > longAgo+renewalRange
	switch {
	case !isCounter:
		if s.origin == nil || moved {
			s.start = at
		}
	case s.origin == nil || since != s.since && since != 0:
		s.start = cmp.Or(since, at)
	case value < s.value:
		// The counter began again after the last point, so all that it has now is new.
		s.start = cmp.Or(s.last, at) + 1
	case since == 0 && moved && value == 0:
		s.start = at
	case hasRecentStart && (moved || s.mayBeForgotten(at)):
		// The processor may still have a total under an earlier start time, so each renewal has one of its own.
		s.renewals++
		s.start = longAgo + pcommon.Timestamp(s.renewals)*pcommon.Timestamp(time.Second)
	}
	s.since, s.start = since, min(s.start, at)
	point.SetStartTimestamp(s.start)
}

// renewalRange is more than renewals can add to LongAgo.
const renewalRange = pcommon.Timestamp(24 * time.Hour)

func (s *series) mayBeForgotten(at pcommon.Timestamp) bool {
	return at.AsTime().Sub(s.last.AsTime()) > processorMemory
}
