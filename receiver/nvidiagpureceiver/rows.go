package nvidiagpureceiver

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// row records each value of one reading of a device as a point. The functions one, by, byTwo and each make rows from a
// method of the generated builder, and make none for a metric that is disabled.
type row struct {
	reading device.Reading
	record  func(now pcommon.Timestamp, index int, value float64, host, id string)
}

type number interface{ int64 | float64 }

// of maps readings to the attribute values that tell them apart within one metric.
type of[A any] map[device.Reading]A

// one is for a metric that has one reading and no attribute of its own.
func one[V number](enabled bool, record func(pcommon.Timestamp, V, string, string), reading device.Reading) []row {
	withIndex := func(now pcommon.Timestamp, v V, host, id string, _ int) { record(now, v, host, id) }
	return by(enabled, withIndex, of[int]{reading: 0})
}

// by is for a metric with one attribute, which tells its readings apart.
func by[V number, A any](enabled bool, record func(pcommon.Timestamp, V, string, string, A), readings of[A]) []row {
	var rows []row
	for _, reading := range slices.Sorted(maps.Keys(readings)) { // any fixed order will do
		attribute := readings[reading]
		rows = append(rows, each(enabled, record, reading, func(int) A { return attribute })...)
	}
	return rows
}

// byTwo is for a metric with two attributes. The first is a for all of these readings.
func byTwo[V number, A, B any](
	enabled bool, record func(pcommon.Timestamp, V, string, string, A, B), a A, readings of[B],
) []row {
	return by(enabled, func(now pcommon.Timestamp, v V, host, id string, b B) { record(now, v, host, id, a, b) }, readings)
}

// each is for a reading with an index, such as the fan's number, which becomes the metric's attribute.
func each[V number, A any](
	enabled bool, record func(pcommon.Timestamp, V, string, string, A), reading device.Reading, attribute func(index int) A,
) []row {
	if !enabled {
		return nil
	}
	return []row{{reading, func(now pcommon.Timestamp, index int, v float64, host, id string) {
		record(now, V(v), host, id, attribute(index))
	}}}
}

// byLink is for readings of each NVLink. The metric has the link's number, and an attribute that tells its readings apart.
func byLink[V number, A any](enabled bool, record func(pcommon.Timestamp, V, string, string, int64, A), readings of[A]) []row {
	var rows []row
	for _, reading := range slices.Sorted(maps.Keys(readings)) {
		withAttribute := func(now pcommon.Timestamp, v V, host, id string, link int64) {
			record(now, v, host, id, link, readings[reading])
		}
		rows = append(rows, each(enabled, withAttribute, reading, func(link int) int64 { return int64(link) })...)
	}
	return rows
}

// aboveZero makes rows leave out the values of 0, where those would be many series that say nothing.
func aboveZero(rows []row) []row {
	for i, all := range rows {
		rows[i].record = func(now pcommon.Timestamp, index int, v float64, host, id string) {
			if v > 0 {
				all.record(now, index, v, host, id)
			}
		}
	}
	return rows
}

// rowsOn returns the rows whose readings a device in one of these roles can have.
func rowsOn(roles device.Scope, rows ...[]row) []row {
	return slices.DeleteFunc(slices.Concat(rows...), func(r row) bool { return r.reading.Spec().On&roles == 0 })
}
