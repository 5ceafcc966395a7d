package device

import "fmt"

// The codes below are stored by name, so that adding one does not change what a stored file means.

// parseName finds the code with a name. The generated String of a number that is no code ends in a parenthesis.
func parseName[T interface {
	~uint8 | ~uint16
	fmt.Stringer
}](into *T, name []byte) error {
	for code := T(0); code.String()[len(code.String())-1] != ')'; code++ {
		if code.String() == string(name) {
			*into = code
			return nil
		}
	}
	return fmt.Errorf("%q is no %T", Text(string(name), MaxName), *into)
}

// MarshalText implements encoding.TextMarshaler.
func (r Reading) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Reading) UnmarshalText(name []byte) error { return parseName(r, name) }

// MarshalText implements encoding.TextMarshaler.
func (s DriverState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *DriverState) UnmarshalText(name []byte) error { return parseName(s, name) }

// MarshalText implements encoding.TextMarshaler.
func (k WorkloadKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *WorkloadKind) UnmarshalText(name []byte) error { return parseName(k, name) }

// MarshalText implements encoding.TextMarshaler.
func (s HealthState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *HealthState) UnmarshalText(name []byte) error { return parseName(s, name) }

// MarshalText implements encoding.TextMarshaler.
func (a Action) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Action) UnmarshalText(name []byte) error { return parseName(a, name) }

// MarshalText implements encoding.TextMarshaler.
func (c ConditionName) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *ConditionName) UnmarshalText(name []byte) error { return parseName(c, name) }

// MarshalText implements encoding.TextMarshaler.
func (c XIDClass) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *XIDClass) UnmarshalText(name []byte) error { return parseName(c, name) }

// MarshalText implements encoding.TextMarshaler.
func (k FindingKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *FindingKind) UnmarshalText(name []byte) error { return parseName(k, name) }

// MarshalText implements encoding.TextMarshaler.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Cause) UnmarshalText(name []byte) error { return parseName(c, name) }
