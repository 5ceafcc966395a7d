package device

// Opt is a value that may be absent. The zero Opt is absent.
type Opt[T any] struct {
	Value T
	OK    bool
}

// Some returns v as a present value.
func Some[T any](v T) Opt[T] { return Opt[T]{Value: v, OK: true} }

// Get returns the value and whether it is present.
func (o Opt[T]) Get() (T, bool) { return o.Value, o.OK }

// Add adds v to sum. The sum stays absent until a present value is added.
func Add(sum *Opt[float64], v Opt[float64]) {
	if v.OK {
		*sum = Some(sum.Value + v.Value)
	}
}

// OneIf returns 1 for true and 0 for false.
func OneIf[N int64 | float64](holds bool) N {
	if holds {
		return 1
	}
	return 0
}
