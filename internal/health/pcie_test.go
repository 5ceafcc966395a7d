package health

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	pcieStep  = 10 * time.Second
	rootPort  = "00000000:15:01.0"
	gpuIsIdle = 0x1 // a clock reason

	slowGPU      = "pcie_link_slow/reseat_gpu drains"
	narrowGPU    = "pcie_link_narrow/reseat_gpu drains"
	errorsDrain  = "pcie_errors/reseat_gpu drains"
	errorsToHeed = "pcie_errors/watch"
)

// pcieRig is a busy GPU or a port of 400 Gb/s, behind a switch on bare metal. All is generation 5 with 16 lanes.
type pcieRig struct {
	conditions conditions
	record     record
	node       node
	now        time.Time
	gpu        device.Device
	values     readings
	port       *device.Port
	path       device.PCIePath
	// changes counts the events that there would have been.
	changes int
}

func newPCIeRig() *pcieRig {
	r := &pcieRig{now: time.Unix(1e9, 0), node: node{vendor: vendor}, values: readings{
		device.Utilization: 1, device.ClockReasons: 0, device.PerformanceState: 0,
		device.PCIeGeneration: 5, device.PCIeMaxGeneration: 5, device.PCIeWidth: 16, device.PCIeMaxWidth: 16,
		device.PCIeReplays: 0, device.PCIeRecoveries: 0,
		device.PCIeCorrectableErrors: 0, device.PCIeNonFatalErrors: 0, device.PCIeFatalErrors: 0,
	}}
	r.gpu.BareMetal = true
	five, sixteen, none := device.Some(5.0), device.Some(16.0), device.Some(device.AERCount{})
	end := func(busID string) device.PCIeEnd {
		return device.PCIeEnd{BusID: busID, MaxGeneration: five, MaxWidth: sixteen, Errors: [...]device.Opt[device.AERCount]{none, none, none}}
	}
	for _, ends := range [][2]string{{"00000000:18:00.0", "00000000:17:00.0"}, {"00000000:16:00.0", rootPort}} {
		r.path = append(r.path, device.PCIeLink{
			Lower: end(ends[0]), Upper: end(ends[1]), Load: device.Some(1.0),
			Generation: five, MaxGeneration: five, Width: sixteen, MaxWidth: sixteen,
		})
	}
	return r
}

func newPortPCIeRig() *pcieRig {
	r := newPCIeRig()
	r.port = &device.Port{Up: device.Some(true), Rate: device.Some(50e9)}
	return r
}

func (r *pcieRig) set(values readings) *pcieRig {
	maps.Copy(r.values, values)
	return r
}

// collect makes n collections, with each called before every one, and returns the PCIe conditions that then hold.
func (r *pcieRig) collect(n int, each ...func()) (text string) {
	for range n {
		for _, f := range each {
			f()
		}
		r.now = r.now.Add(pcieStep)
		for end := range r.path.Ends() {
			for severity := range end.Errors {
				end.Errors[severity].Value.Time = r.now
			}
		}
		o, before := &observation{now: r.now, port: r.port, memo: &r.conditions.memo}, r.conditions.holding
		if r.port != nil {
			r.port.PCIePath = r.path
		} else {
			o.dev, o.node, o.record = new(r.gpu), &r.node, &r.record
			for reading, value := range r.values {
				o.dev.Put(reading, value)
			}
			o.dev.PCIePath = r.path
		}
		for name := range pcieRules {
			r.conditions.apply(name, o)
		}
		if before != r.conditions.holding {
			r.changes++
		}
	}
	for _, c := range r.conditions.holding {
		if c.OK {
			text += c.Value.Name.String() + "/" + c.Value.Action.String() + map[bool]string{true: " drains"}[c.Value.Drains]
		}
	}
	return text
}

func (r *pcieRig) during(d time.Duration, each ...func()) string {
	return r.collect(int(d/pcieStep), each...)
}

// restart keeps only what is saved.
func (r *pcieRig) restart() { r.conditions = conditions{holding: r.conditions.holding} }

func (r *pcieRig) grow(reading device.Reading, by float64) func() {
	return func() { r.values[reading] += by }
}

func (r *pcieRig) growAtRoot(severity device.AERSeverity, total, hardware float64) func() {
	return func() {
		count := &r.path[1].Upper.Errors[severity].Value
		count.Total, count.Hardware = count.Total+total, count.Hardware+hardware
	}
}

func (r *pcieRig) detail(name device.ConditionName) string {
	return r.conditions.holding[name].Value.Detail
}

func TestPCIeLinkIsSlowOnlyUnderLoadAndBelowWhatBothEndsAllow(t *testing.T) {
	virtual := func(r *pcieRig) { r.gpu.BareMetal, r.path = false, device.PCIePath{} }
	peers := func(generations ...float64) func(*pcieRig) {
		return func(r *pcieRig) { virtual(r); r.node.generations = byModel{"": generations} }
	}
	for name, c := range map[string]struct {
		values readings
		host   func(*pcieRig)
		slow   bool
	}{
		"generation 1 at full load":    {readings{device.PCIeGeneration: 1}, nil, true},
		"generation 4 at half load":    {readings{device.PCIeGeneration: 4, device.Utilization: 0.5}, nil, true},
		"a busy encoder":               {readings{device.PCIeGeneration: 1, device.Utilization: 0, device.EncoderUtilization: 0.7}, nil, true},
		"a GeForce that computes":      {readings{device.PCIeGeneration: 1, device.PerformanceState: 2}, nil, true},
		"less than half load":          {readings{device.PCIeGeneration: 1, device.Utilization: 0.49}, nil, false},
		"idle at this moment":          {readings{device.PCIeGeneration: 1, device.ClockReasons: gpuIsIdle}, nil, false},
		"a desktop in a low state":     {readings{device.PCIeGeneration: 2, device.PerformanceState: 5}, nil, false},
		"a root port of generation 4":  {readings{device.PCIeGeneration: 4, device.PCIeMaxGeneration: 4}, nil, false},
		"a switch of generation 4":     {readings{device.PCIeGeneration: 4}, func(r *pcieRig) { r.path[0].Upper.MaxGeneration.Value = 4 }, false},
		"a slot that may be older":     {readings{device.PCIeGeneration: 2, device.PCIeMaxGeneration: 3}, virtual, false},
		"sysfs that has not answered":  {readings{device.PCIeGeneration: 4}, func(r *pcieRig) { r.path = nil }, false},
		"a VM at generation 1":         {readings{device.PCIeGeneration: 1}, virtual, true},
		"a VM on an older host":        {readings{device.PCIeGeneration: 3}, virtual, false},
		"a VM whose link has been 5":   {readings{device.PCIeGeneration: 4}, func(r *pcieRig) { virtual(r); r.record.fastest = 5 }, true},
		"a VM whose other GPUs have 5": {readings{device.PCIeGeneration: 4}, peers(4, 5, 5, 5), true},
		"a VM whose GPUs disagree":     {readings{device.PCIeGeneration: 4}, peers(4, 4, 5, 5), false},
		"the link above":               {nil, func(r *pcieRig) { r.path[1].Generation.Value = 3 }, true},
		"the link above, when idle":    {readings{device.Utilization: 0.2}, func(r *pcieRig) { r.path[1].Generation.Value = 1 }, false},
		"an old reading of that link":  {nil, func(r *pcieRig) { r.path[1].Generation.Value, r.path[1].Load.OK = 1, false }, false},
		"that link with no limit":      {nil, func(r *pcieRig) { r.path[1].Generation.Value, r.path[1].MaxGeneration.OK = 1, false }, false},
	} {
		r := newPCIeRig().set(c.values)
		if c.host != nil {
			c.host(r)
		}
		assert.Empty(t, r.collect(2), name)
		assert.Equal(t, map[bool]string{true: slowGPU}[c.slow], r.collect(1), name)
	}
}

func TestIdleCollectionNeitherCountsForASlowLinkNorClearsIt(t *testing.T) {
	r := newPCIeRig()
	at := func(generation, utilization float64) *pcieRig {
		return r.set(readings{device.PCIeGeneration: generation, device.Utilization: utilization})
	}
	for range 5 {
		require.Empty(t, at(1, 1).collect(2)+at(5, 1).collect(1), "never three in a row")
	}
	require.Empty(t, at(1, 1).collect(2)+at(1, 0).collect(10))
	require.Equal(t, slowGPU, at(1, 1).collect(1))
	assert.Equal(t, "its PCIe link runs at generation 1 under load, and should reach 5", r.detail(device.ConditionPCIeSlow))
	require.Equal(t, slowGPU, at(5, 0).during(time.Hour))
	r.restart()
	require.Equal(t, slowGPU, at(1, 1).collect(1))
	require.Empty(t, at(5, 1).collect(1))
}

func TestLinkThatFlapsIsOneLastingCondition(t *testing.T) {
	for reading, values := range map[device.Reading][2]float64{device.PCIeGeneration: {1, 5}, device.PCIeWidth: {8, 16}} {
		r := newPCIeRig()
		for range 50 {
			r.set(readings{reading: values[0]}).collect(3)
			r.set(readings{reading: values[1]}).collect(6)
		}
		assert.Equal(t, 3, r.changes, "it rises, clears, and rises to stay")
		assert.Empty(t, r.during(pcieHold))
	}
}

func TestOnlyTheLinkThatWasNarrowClearsTheCondition(t *testing.T) {
	r := newPCIeRig().set(readings{device.Utilization: 0})
	r.path[1].Width.Value = 8
	require.Empty(t, r.collect(3))
	require.Equal(t, narrowGPU, r.set(readings{device.Utilization: 0.2}).collect(1))
	assert.Equal(t, "the PCIe link below "+rootPort+" has 8 of 16 lanes", r.detail(device.ConditionPCIeNarrow))

	path := r.path
	r.restart()
	r.path = nil
	require.Equal(t, narrowGPU, r.collect(3), "the GPU's own link is no evidence")
	r.path, path[1].Width.Value = path, 16
	require.Empty(t, r.collect(1))
}

func TestSlotThatCannotBeReadClearsNothing(t *testing.T) {
	r := newPCIeRig().set(readings{device.PCIeWidth: 8, device.PCIeGeneration: 4})
	require.Equal(t, narrowGPU+slowGPU, r.collect(3))
	r.restart()
	r.path = nil
	require.Equal(t, narrowGPU+slowGPU, r.collect(3))
}

func TestLinkIsNotMendedByTheLossOfWhatItWasJudgedAgainst(t *testing.T) {
	for name, lose := range map[string]func(*pcieRig){
		"the slot's files": func(r *pcieRig) { r.path[0].Upper.MaxWidth.OK, r.path[0].Upper.MaxGeneration.OK = false, false },
		"the peers":        func(r *pcieRig) { r.node.widths, r.node.generations = nil, nil },
	} {
		r := newPCIeRig().set(readings{device.PCIeWidth: 4, device.PCIeGeneration: 3})
		if name == "the peers" {
			r.gpu.BareMetal, r.node.widths, r.node.generations = false, byModel{"": {4, 8, 8, 8}}, byModel{"": {3, 4, 4, 4}}
		}
		require.Equal(t, narrowGPU+slowGPU, r.collect(3), name)
		lose(r)
		assert.Equal(t, narrowGPU+slowGPU, r.collect(3), name)
		assert.Empty(t, r.set(readings{device.PCIeWidth: 8, device.PCIeGeneration: 4}).collect(1), name)
	}
}

func TestResetOfADrainedGPUEndsOnlyWhatItMayHaveMended(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(*pcieRig)
		want  string
	}{
		"its link is still narrow": {func(r *pcieRig) { r.values[device.PCIeWidth] = 8 }, narrowGPU},
		"the link above is narrow": {func(r *pcieRig) { r.path[1].Width.Value = 8 }, narrowGPU},
		"the link above is slow":   {func(r *pcieRig) { r.path[1].Generation.Value = 3 }, slowGPU},
		"its link may be idling":   {func(r *pcieRig) { r.values[device.PCIeGeneration] = 1 }, ""},
	} {
		r := newPCIeRig()
		c.fault(r)
		require.NotEmpty(t, r.collect(3), name)
		r.set(readings{device.Utilization: 0}).collect(1)
		r.gpu.ResetSeen, r.gpu.ResetConfirmed = r.now, r.now
		assert.Equal(t, c.want, r.collect(3), name)
	}
}

func TestUnreadableRateOrSpeedNeitherBringsNorLiftsAPortsDrain(t *testing.T) {
	for _, garble := range []func(*pcieRig){
		func(r *pcieRig) { r.port.Rate.OK = false },
		func(r *pcieRig) { r.path[0].Generation.OK = false },
	} {
		for rate, want := range map[float64]string{25e9: "pcie_link_narrow/watch", 50e9: "pcie_link_narrow/check_network drains"} {
			r := newPortPCIeRig()
			r.path[0].Width.Value, r.port.Rate.Value = 8, rate
			require.Equal(t, want, r.collect(1))
			garble(r)
			assert.Equal(t, want, r.collect(1))
			r.conditions = conditions{}
			assert.Equal(t, "pcie_link_narrow/watch", r.collect(1))
		}
	}
}

func TestAdapterIsJudgedByItsPath(t *testing.T) {
	narrow, slow := func(r *pcieRig) { r.path[0].Width.Value = 8 }, func(r *pcieRig) { r.path[0].Generation.Value = 3 }
	idle := func(r *pcieRig) { r.path[0].Load.Value, r.path[1].Load.Value = 0, 0 }
	for name, c := range map[string]struct {
		changes []func(*pcieRig)
		want    string
	}{
		"as it should be":       {nil, ""},
		"half its lanes":        {[]func(*pcieRig){narrow, idle}, "pcie_link_narrow/check_network drains"},
		"enough for its rate":   {[]func(*pcieRig){narrow, func(r *pcieRig) { r.port.Rate.Value = 25e9 }}, "pcie_link_narrow/watch"},
		"a slot of eight":       {[]func(*pcieRig){narrow, func(r *pcieRig) { r.path[0].MaxWidth.Value = 8 }}, ""},
		"a port that is down":   {[]func(*pcieRig){narrow, func(r *pcieRig) { r.port.Up.Value = false }}, ""},
		"slow beside busy GPUs": {[]func(*pcieRig){slow}, "pcie_link_slow/check_network drains"},
		"slow beside idle GPUs": {[]func(*pcieRig){slow, idle}, ""},
	} {
		r := newPortPCIeRig()
		for _, change := range c.changes {
			change(r)
		}
		assert.Equal(t, c.want, r.collect(3), name)
	}
	r := newPortPCIeRig()
	assert.Equal(t, "pcie_errors/check_network drains", r.collect(2, r.growAtRoot(device.AERFatal, 1, 1)))
}

func TestPCIeErrorsByTheirRateAndKind(t *testing.T) {
	driver := func(reading device.Reading, by float64) func(*pcieRig) func() {
		return func(r *pcieRig) func() { return r.grow(reading, by) }
	}
	kernel := func(severity device.AERSeverity, total, hardware float64) func(*pcieRig) func() {
		return func(r *pcieRig) func() { return r.growAtRoot(severity, total, hardware) }
	}
	for name, c := range map[string]struct {
		every10s func(*pcieRig) func()
		want     string
	}{
		"12,000 replays in 5 minutes":      {driver(device.PCIeReplays, 400), errorsDrain},
		"120 replays a minute":             {driver(device.PCIeReplays, 20), errorsToHeed},
		"twice DCGM's bound":               {driver(device.PCIeReplays, 11), ""},
		"recoveries":                       {driver(device.PCIeRecoveries, 1000), ""},
		"the driver's correctable errors":  {driver(device.PCIeCorrectableErrors, 1000), errorsToHeed},
		"the driver's non-fatal errors":    {driver(device.PCIeNonFatalErrors, 1), errorsToHeed},
		"the driver's fatal errors":        {driver(device.PCIeFatalErrors, 1), errorsDrain},
		"a storm at the root port":         {kernel(device.AERCorrectable, 400, 400), errorsDrain},
		"a correctable error every second": {kernel(device.AERCorrectable, 10, 10), ""},
		"advisory errors":                  {kernel(device.AERCorrectable, 1000, 0), ""},
		"non-fatal errors":                 {kernel(device.AERNonFatal, 50, 50), errorsToHeed},
		"unsupported requests":             {kernel(device.AERNonFatal, 50, 0), ""},
		"fatal errors":                     {kernel(device.AERFatal, 1, 1), errorsDrain},
	} {
		r := newPCIeRig()
		assert.Equal(t, c.want, r.during(5*time.Minute, c.every10s(r)), name)
	}
}

func TestOldPCIeErrorsAndADayOfBackgroundRaiseNothing(t *testing.T) {
	r := newPCIeRig().set(readings{device.PCIeReplays: 1e6, device.PCIeFatalErrors: 3, device.PCIeNonFatalErrors: 255})
	r.growAtRoot(device.AERFatal, 2, 2)()
	r.during(24*time.Hour, r.grow(device.PCIeReplays, 5), r.grow(device.PCIeCorrectableErrors, 5), r.growAtRoot(device.AERCorrectable, 5, 5))
	assert.Zero(t, r.changes)
}

func TestIdleLinkThatRetrainsRaisesNothing(t *testing.T) {
	r := newPCIeRig().set(readings{device.Utilization: 0, device.ClockReasons: gpuIsIdle})
	replays := r.grow(device.PCIeReplays, 400)
	r.during(time.Hour, replays, func() { r.values[device.PCIeGeneration] = 7 - r.values[device.PCIeGeneration] })
	r.set(readings{device.PCIeGeneration: 5}).during(time.Hour, replays, r.grow(device.PCIeRecoveries, 20))
	assert.Zero(t, r.changes)
	assert.Equal(t, errorsDrain, r.during(5*time.Minute, replays), "an idle link at a steady speed is judged")
}

func TestBurstsOfPCIeErrorsAreOneConditionThatNamesItsPlace(t *testing.T) {
	r := newPCIeRig()
	r.collect(1)
	for range 5 {
		r.collect(1, r.growAtRoot(device.AERFatal, 1, 1))
		r.during(10 * time.Minute)
		r.collect(1, r.grow(device.PCIeReplays, 600))
		require.Equal(t, errorsDrain, r.during(10*time.Minute))
	}
	assert.Equal(t, 1, r.changes)
	assert.Equal(t, "the kernel counts fatal PCIe errors at "+rootPort, r.detail(device.ConditionPCIeErrors))

	r.restart()
	lesser := r.grow(device.PCIeReplays, 20)
	require.Equal(t, errorsDrain, r.during(pcieHold-time.Minute, lesser))
	require.Equal(t, errorsToHeed, r.during(2*time.Minute, lesser))
	assert.Equal(t, "the driver counts many PCIe replays", r.detail(device.ConditionPCIeErrors))
	require.Empty(t, r.during(pcieHold+pcieErrorWindow))
}

func TestPCIeCounterThatIsSaturatedOrGoneIsNotQuiet(t *testing.T) {
	r := newPCIeRig()
	require.Equal(t, errorsDrain, r.collect(3, r.grow(device.PCIeFatalErrors, 85)))
	r.restart()
	require.Equal(t, errorsDrain, r.during(3*time.Hour))
	r.gpu.ResetSeen, r.gpu.ResetConfirmed = r.now, r.now
	require.Empty(t, r.set(readings{device.PCIeFatalErrors: 0}).collect(1))

	require.Equal(t, errorsDrain, r.collect(1, r.growAtRoot(device.AERFatal, 1, 1)))
	r.path = nil
	require.Equal(t, errorsDrain, r.during(3*time.Hour))
}

func TestResetEndsPCIeErrorsAtOnce(t *testing.T) {
	r := newPCIeRig()
	require.Equal(t, errorsDrain, r.collect(2, r.grow(device.PCIeReplays, 12000)))
	r.gpu.ResetSeen = r.now.Add(pcieStep)
	r.set(readings{device.PCIeReplays: 0}).collect(1)
	r.gpu.ResetConfirmed = r.gpu.ResetSeen
	require.Empty(t, r.collect(1, r.grow(device.PCIeReplays, 174)))
}

func TestErrorOfAResetIsNoFaultWhenItIsReadLate(t *testing.T) {
	r := newPCIeRig()
	r.collect(1)
	r.gpu.ResetSeen = r.now.Add(2 * pcieStep) // the next count is from before it
	r.collect(1)
	require.Empty(t, r.collect(1, r.growAtRoot(device.AERFatal, 1, 1)))
	require.Equal(t, errorsDrain, r.collect(1, r.growAtRoot(device.AERFatal, 1, 1)))
}
