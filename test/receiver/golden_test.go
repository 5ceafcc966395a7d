package receiver_test

import (
	"flag"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/golden"
	"github.com/open-telemetry/opentelemetry-collector-contrib/pkg/pdatatest/pmetrictest"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// followsLoad selects the points whose values depend on time on GPUs 1 to 7 of h100x8. The golden file has 0 for them.
var followsLoad = []string{
	"hw.gpu.memory.usage",
	"hw.gpu.memory.utilization",
	"hw.gpu.utilization general",
	"hw.power",
	"hw.temperature",
	"nvidia.gpu.clock.frequency graphics",
	"nvidia.gpu.clock.frequency sm",
	"nvidia.gpu.memory.bandwidth.utilization",
	"nvidia.gpu.memory.free",
	"nvidia.gpu.*.peak",
	"nvidia.gpu.workload.memory.usage slurm_job",
	"nvidia.gpu.workload.memory.usage container",
	"nvidia.gpu.workload.utilization slurm_job",
	"nvidia.gpu.workload.utilization container",
	"nvidia.gpu.process.memory.usage 4101",
	"nvidia.gpu.process.memory.usage 4105",
	"nvidia.gpu.process.utilization 4101 general",
	"nvidia.gpu.process.utilization 4105 general",
	"nvidia.gpu.temperature.margin",
}

// steady returns a copy of the batch with 0 for each value that depends on time, and one date for each that is an attribute.
func steady(b batch) pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	b.metrics.CopyTo(metrics)
	for _, p := range newBatch(metrics).live {
		if since, ok := p.data.Attributes().Get("nvidia.gpu.workload.since"); ok {
			since.SetStr("2026-01-01T00:00:00.000Z")
		}
	}
	changing := []string{x8(1), x8(2), x8(3), x8(4), x8(5), x8(6), x8(7)}
	for _, p := range newBatch(metrics).find(followsLoad...) {
		switch {
		case !slices.Contains(changing, p.attributes["hw.id"]):
		case p.data.ValueType() == pmetric.NumberDataPointValueTypeInt:
			p.data.SetIntValue(0)
		default:
			p.data.SetDoubleValue(0)
		}
	}
	return metrics
}

func TestGolden(t *testing.T) {
	files, err := filepath.Glob(sim.Testdata("scenarios", "*.ini"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		scenario := strings.TrimSuffix(filepath.Base(file), ".ini")
		t.Run(scenario, func(t *testing.T) {
			got := steady(collectWithout(t, scenario, sim.Omitted(t, scenario)...))
			path := sim.Testdata("golden", scenario+".yaml")
			if *update {
				require.NoError(t, golden.WriteMetricsToFile(path, got))
			}
			want, err := golden.ReadMetrics(path)
			require.NoError(t, err)
			require.NoError(t, pmetrictest.CompareMetrics(want, got,
				pmetrictest.IgnoreTimestamp(), pmetrictest.IgnoreStartTimestamp(),
				pmetrictest.IgnoreResourceMetricsOrder(), pmetrictest.IgnoreMetricsOrder(),
				pmetrictest.IgnoreMetricDataPointsOrder(),
			), "if the change is meant, run in test/: go test ./receiver -run Golden -update")
		})
	}
}
