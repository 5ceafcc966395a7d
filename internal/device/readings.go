package device

import (
	"iter"
	"slices"
)

// Readings holds a value for each reading that is present. A reading with an index is present if it has any value.
type Readings struct {
	present Set
	values  [NumReadings]float64
	// indexed is only ever appended to, so copies of a Readings can share it.
	indexed []indexedValue
}

type indexedValue struct {
	reading Reading
	index   uint16
	value   float64
}

// Get returns the value of r and whether it is present. For a reading with an index, use Each.
func (rs *Readings) Get(r Reading) (float64, bool) { return rs.values[r], rs.present.Has(r) }

// Opt returns r as an optional value.
func (rs *Readings) Opt(r Reading) Opt[float64] { return Opt[float64]{rs.values[r], rs.present.Has(r)} }

// Present returns the readings that have a value.
func (rs *Readings) Present() Set { return rs.present }

// Put sets the value of r.
func (rs *Readings) Put(r Reading, v float64) {
	rs.present.Add(r)
	rs.values[r] = v
}

// PutAt sets the value of r at an index that has none yet.
func (rs *Readings) PutAt(r Reading, index int, v float64) {
	rs.present.Add(r)
	rs.indexed = append(rs.indexed, indexedValue{r, uint16(index), v})
}

// Each yields the index and the value of each value that r has. A reading with no index has its value at 0.
func (rs *Readings) Each(r Reading) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		if !rs.present.Has(r) {
			return
		}
		if r.Spec().Index == NotIndexed {
			yield(0, rs.values[r])
			return
		}
		for _, v := range rs.indexed {
			if v.reading == r && !yield(int(v.index), v.value) {
				return
			}
		}
	}
}

// Drop makes r absent.
func (rs *Readings) Drop(r Reading) {
	rs.present.Remove(r)
	rs.values[r] = 0
	if r.Spec().Index != NotIndexed {
		rs.indexed = slices.DeleteFunc(slices.Clone(rs.indexed), func(v indexedValue) bool { return v.reading == r })
	}
}
