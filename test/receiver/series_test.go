package receiver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTwoHostsShareNoSeries(t *testing.T) {
	first := collect(t, "h100-mig", "", "").values()
	for series := range collect(t, "h100-mig", "", "host_name: node-2").values() {
		assert.NotContains(t, first, series)
	}
}

func TestEndedSeriesIsFlaggedOnce(t *testing.T) {
	r := start(t, "h100", "", "")
	r.next()
	r.change("[gpu 0]\ntemperature.memory = unsupported\n[process 4102 on 0]\nremove = true")
	r.skip(2).expectNone(t, "hw.temperature memory", "* 4102")
	for _, selector := range []string{"hw.temperature memory", "nvidia.gpu.process.memory.usage 4102", "nvidia.gpu.process.cpu.time 4102"} {
		assert.Equal(t, 1, r.endings(selector), selector)
	}
	assert.Zero(t, r.endings("hw.temperature gpu"))
	assert.Zero(t, r.endings("* 4101"))
}

func TestEnergyStartsAtZeroAndSurvivesAReset(t *testing.T) {
	r := start(t, "h100", "", "")
	first := r.next().one(t, "hw.energy")
	assert.Zero(t, first.value())
	assert.Equal(t, first.data.Timestamp(), first.data.StartTimestamp())

	r.skip(2)
	r.change("[gpu 0]\nenergy = 0")
	r.skip(2)
	before := first
	for _, b := range r.seen[1:] {
		p := b.one(t, "hw.energy")
		assert.GreaterOrEqual(t, p.value(), before.value())
		assert.Equal(t, first.data.StartTimestamp(), p.data.StartTimestamp())
		before = p
	}
	// Each reading is taken between its collection's timestamp and the next one's.
	const watts = 629.45
	assert.LessOrEqual(t, before.value(), watts*r.next().time().Sub(r.seen[0].time()).Seconds()+1)
	assert.GreaterOrEqual(t, r.seen[2].one(t, "hw.energy").value(), watts*r.seen[2].time().Sub(r.seen[1].time()).Seconds()-1)
}

func TestErrorCounterIsTheDriversAndRestartsWhenItFalls(t *testing.T) {
	const selector = "nvidia.gpu.pcie.errors replay"
	r := start(t, "h100", "", "")
	first := r.next().one(t, selector)

	b := r.change("[gpu 0]\npcie.replays = 12")
	b.expect(t, figures{selector: 12})
	assert.Equal(t, first.data.StartTimestamp(), b.one(t, selector).data.StartTimestamp())

	b = r.change("[gpu 0]\npcie.replays = 2")
	b.expect(t, figures{selector: 2})
	assert.Greater(t, b.one(t, selector).data.StartTimestamp(), first.data.StartTimestamp())
}
