package device

// Spec is one row of the table of readings.
type Spec struct {
	Kind ReadingKind
	Unit Unit
	Part Part
	// On says which devices can have the reading.
	On Scope
	// Index is set if a device has several values of the reading.
	Index Index
	// Static is true for a reading that cannot change, and so is read only once.
	Static bool
	// Seldom is true for a reading that hardly ever changes. It is read in the first collection, and then a minute or more apart
	// while it is 0. In the collections between, it is absent and has no fault.
	Seldom bool

	// Limit is another reading of the same device that bounds this one: see Most.
	Limit Opt[Reading]
	// MostPerSecond bounds the growth of a Total on any device.
	MostPerSecond float64
	// GrowsWhenIdle marks a time of being held back that the driver also counts while there is no work to hold back.
	// Eight idle H100s each showed two hours of power capping.
	GrowsWhenIdle bool

	// From has the readings from which this one is computed. It is empty if the driver gives the reading.
	From Set
	// Throttles has the reasons whose time a TimeInState counts, if it counts throttling.
	Throttles Throttles
}

// ReadingKind says how a reading behaves over time.
type ReadingKind uint8

// The kinds.
const (
	// Gauge is a quantity as the driver gives it at a collection.
	Gauge ReadingKind = iota + 1
	// State is a code or a flag, which cannot be added up or averaged.
	State
	// ErrorCount is the driver's own count of errors, which is passed on as it is.
	ErrorCount
	// Mean is sampled between collections, and reported as its mean since the last one.
	Mean
	// Peak is the highest sample of another reading.
	Peak
	// Total grows with time. A snapshot has its growth since the device was first read.
	Total
	// TimeInState is a total of the seconds for which samples have shown some state.
	TimeInState
	// Rate is the growth of a Total in a second.
	Rate
)

// Unit is the unit of a reading, in the notation of metadata.yaml.
type Unit string

// The units. A Ratio is 1 for all there is.
const (
	Ratio          Unit = "1"
	Bytes          Unit = "By"
	BytesPerSecond Unit = "By/s"
	Watts          Unit = "W"
	Joules         Unit = "J"
	Hertz          Unit = "Hz"
	Seconds        Unit = "s"
	Celsius        Unit = "Cel"
	// Number is a count or a code.
	Number Unit = "{}"
)

// Part is the part of a device that a reading is about. A device that lacks the part has none of its readings.
type Part uint8

// The parts.
const (
	Board Part = iota + 1
	Engines
	// Profiling is the performance counters.
	Profiling
	Memory
	ECC
	// MemoryRepair is the replacement of bad rows and pages.
	MemoryRepair
	PCIe
	NVLink
	// C2C is the chip-to-chip links to the CPU of a superchip.
	C2C
)

// Scope is a set of roles that a device can have.
type Scope uint8

// The roles.
const (
	// WholeGPU is a GPU that is not in MIG mode, and PartitionedGPU one that is.
	WholeGPU Scope = 1 << iota
	PartitionedGPU
	// GPUInstance is the one MIG device that reports for its GPU instance, so that nothing is counted twice.
	GPUInstance
	// ComputeInstance is every MIG device.
	ComputeInstance

	AnyGPU = WholeGPU | PartitionedGPU
)

// Index says what tells the values of a reading apart. Indexes count from 0.
type Index uint8

// The indexes.
const (
	NotIndexed Index = iota
	ByFan
	ByLink
)

// Spec returns the reading's row, which must not be changed.
func (r Reading) Spec() *Spec { return &table[r] }

// Where returns the readings whose rows match.
func Where(matches func(*Spec) bool) Set {
	var s Set
	for r := range NumReadings {
		if matches(r.Spec()) {
			s.Add(r)
		}
	}
	return s
}

// Everything returns the set of all readings.
func Everything() Set { return Where(func(*Spec) bool { return true }) }

// OfPart returns the readings about one part of a device.
func OfPart(part Part) Set { return Where(func(s *Spec) bool { return s.Part == part }) }

// OfKind returns the readings of one kind.
func OfKind(kind ReadingKind) Set { return Where(func(s *Spec) bool { return s.Kind == kind }) }

// Derived returns the readings that are computed from others. The driver gives the rest.
func Derived() Set { return Where(func(s *Spec) bool { return !s.From.Empty() }) }

// ReadingsOf returns the readings that a device of this kind and mode can have.
func ReadingsOf(id *Identity) Set {
	roles := WholeGPU
	switch {
	case id.Kind == MIG && id.Instance.First:
		roles = GPUInstance | ComputeInstance
	case id.Kind == MIG:
		roles = ComputeInstance
	case id.Partitioned:
		roles = PartitionedGPU
	}
	return Where(func(s *Spec) bool { return s.On&roles != 0 })
}

// Most returns the highest value that can be true on a device where the reading's Limit has the given value.
// For a Total it is the most growth in a second.
func (s *Spec) Most(limit float64) float64 {
	switch s.Unit {
	case Watts, Joules:
		// A power limit is kept on average, so a burst can be well above it, and a very low limit cannot be kept at all.
		return limit + max(limit, 100)
	case Hertz:
		// Overclocking passes the highest frequency, but does not double it.
		return 2 * limit
	}
	return limit
}
