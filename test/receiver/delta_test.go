package receiver_test

import (
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/processor/cumulativetodeltaprocessor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor/processortest"
)

// toDeltas starts a cumulativetodelta processor. The result passes batches through it, and adds up the matching deltas.
func toDeltas(t *testing.T, staleness time.Duration) func(selector string, batches ...batch) int64 {
	t.Helper()
	factory, sink := cumulativetodeltaprocessor.NewFactory(), new(consumertest.MetricsSink)
	cfg := factory.CreateDefaultConfig().(*cumulativetodeltaprocessor.Config)
	cfg.MaxStaleness = staleness
	processor, err := factory.CreateMetrics(t.Context(), processortest.NewNopSettings(factory.Type()), cfg, sink)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, processor.Shutdown(t.Context())) })
	return func(selector string, batches ...batch) (sum int64) {
		sink.Reset()
		for _, b := range batches {
			metrics := pmetric.NewMetrics()
			b.metrics.CopyTo(metrics)
			require.NoError(t, processor.ConsumeMetrics(t.Context(), metrics))
		}
		for _, metrics := range sink.AllMetrics() {
			for _, p := range newBatch(metrics).find(selector) {
				sum += p.data.IntValue()
			}
		}
		return sum
	}
}

func TestCumulativeToDeltaInventsNoErrors(t *testing.T) {
	const replays, allErrors = "nvidia.gpu.pcie.errors replay", "*.errors"
	// Both processors are older than the receiver, as in a gateway.
	deltas, forgetful := toDeltas(t, time.Hour), toDeltas(t, time.Millisecond)
	r := start(t, "h100", "[gpu 0]\npcie.replays = 1000", "")
	r.next()
	assert.Zero(t, deltas(allErrors, r.next(), r.next()), "the first point was missed")

	assert.Zero(t, forgetful(allErrors, r.seen[0]))
	assert.Zero(t, forgetful(allErrors, r.skip(2)), "the processor has forgotten the series")

	assert.EqualValues(t, 3, deltas(replays, r.change("[gpu 0]\npcie.replays = 1003")), "growth")

	r.stop()
	r.driver.Overlay("[gpu 0]\npcie.replays = 1007")
	r, err := launch(t, r.driver, "")
	require.NoError(t, err)
	assert.EqualValues(t, 4, deltas(replays, r.next()), "growth during a restart")

	r.change("[gpu 0]\npcie.replays = 2")
	assert.EqualValues(t, 2, deltas(replays, r.seen[1:]...), "the counter began again")
	assert.EqualValues(t, 5, deltas(replays, r.change("[gpu 0]\npcie.replays = 7")), "growth after that")
}
