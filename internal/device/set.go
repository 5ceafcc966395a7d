package device

import "math/bits"

// Set is a set of readings. The zero Set is empty.
type Set [(NumReadings + 63) / 64]uint64

// SetOf returns the set of the given readings.
func SetOf(readings ...Reading) Set {
	var s Set
	for _, r := range readings {
		s.Add(r)
	}
	return s
}

// Add puts r in the set.
func (s *Set) Add(r Reading) { s[r/64] |= 1 << (r % 64) }

// Remove takes r out of the set.
func (s *Set) Remove(r Reading) { s[r/64] &^= 1 << (r % 64) }

// Has reports whether r is in the set.
func (s Set) Has(r Reading) bool { return s[r/64]&(1<<(r%64)) != 0 }

// Empty reports whether the set has no reading.
func (s Set) Empty() bool { return s == Set{} }

// Meets reports whether the two sets share a reading.
func (s Set) Meets(o Set) bool { return !s.And(o).Empty() }

// And returns the intersection.
func (s Set) And(o Set) Set {
	for i := range s {
		s[i] &= o[i]
	}
	return s
}

// Or returns the union.
func (s Set) Or(o Set) Set {
	for i := range s {
		s[i] |= o[i]
	}
	return s
}

// Without returns the readings of s that are not in o.
func (s Set) Without(o Set) Set {
	for i := range s {
		s[i] &^= o[i]
	}
	return s
}

// All yields the readings in order.
func (s Set) All(yield func(Reading) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(Reading(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// String lists the readings by name.
func (s Set) String() string {
	var names []byte
	for r := range s.All {
		names = append(append(names, r.String()...), ' ')
	}
	return string(names[:max(len(names)-1, 0)])
}
