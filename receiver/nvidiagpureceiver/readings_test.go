package nvidiagpureceiver

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/ledger"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

// declaration is what metadata.yaml says of a metric.
type declaration struct {
	Unit string `mapstructure:"unit"`
	Sum  struct {
		Monotonic bool `mapstructure:"monotonic"`
	} `mapstructure:"sum"`
}

func declaredMetrics(t *testing.T) map[string]declaration {
	t.Helper()
	conf, err := confmaptest.LoadConf("metadata.yaml")
	require.NoError(t, err)
	var file struct {
		Metrics map[string]declaration `mapstructure:"metrics"`
	}
	require.NoError(t, conf.Unmarshal(&file, confmap.WithIgnoreUnused()))
	require.NotEmpty(t, file.Metrics)
	return file.Metrics
}

// recorderOf returns a recorder with just the metrics for which enabled is true.
func recorderOf(t *testing.T, declared map[string]declaration, enabled func(name string) bool) *recorder {
	t.Helper()
	yaml := "metrics:\n"
	for name := range declared {
		yaml += fmt.Sprintf("  %s: {enabled: %t}\n", name, enabled(name))
	}
	cfg, err := load(t, yaml)
	require.NoError(t, err)
	return newRecorder(cfg, receivertest.NewNopSettings(metadata.Type), "node", nvml.Vendor{})
}

// recorded is one point that a reading has become.
type recorded struct {
	metric, attributes string
	value              float64
}

// valuesOf returns the values that pointsOf gives a reading: two if it has an index.
func valuesOf(reading device.Reading) []float64 {
	if reading.Spec().Index == device.NotIndexed {
		return []float64{7}
	}
	return []float64{7, 8}
}

// pointsOf records a device that has this reading alone.
func pointsOf(r *recorder, kind device.Kind, reading device.Reading) (points []recorded) {
	dev := device.Device{Identity: device.Identity{Key: "device", Kind: kind}}
	for index, value := range valuesOf(reading) {
		if reading.Spec().Index == device.NotIndexed {
			dev.Put(reading, value)
		} else {
			dev.PutAt(reading, index, value)
		}
	}
	r.series = series.Tracker{} // or it would add the ends of the last reading's series
	for _, rm := range r.record(&device.Snapshot{Time: time.Now(), Devices: []device.Device{dev}}).ResourceMetrics().All() {
		for _, metric := range rm.ScopeMetrics().At(0).Metrics().All() {
			if metric.Name() == "nvidia.gpu.info" || metric.Name() == "nvidia.gpu.driver.status" {
				continue // these are in every batch
			}
			for _, p := range series.Points(metric).All() {
				points = append(points, recorded{metric.Name(), fmt.Sprint(p.Attributes().AsRaw()), p.DoubleValue() + float64(p.IntValue())})
			}
		}
	}
	return points
}

var rolesOfKind = map[device.Kind]device.Scope{device.GPU: device.AnyGPU, device.MIG: device.GPUInstance | device.ComputeInstance}

// recordedReadings returns, by metric, the readings that it records for any kind of device.
func recordedReadings(r *recorder) (byMetric map[string]device.Set, all device.Set) {
	byMetric = map[string]device.Set{}
	for reading := range device.Everything().All {
		for kind := range rolesOfKind {
			for _, p := range pointsOf(r, kind, reading) {
				byMetric[p.metric] = byMetric[p.metric].Or(device.SetOf(reading))
				all.Add(reading)
			}
		}
	}
	return byMetric, all
}

func everyMetric(string) bool { return true }

func TestEveryReadingHasAUse(t *testing.T) {
	_, used := recordedReadings(recorderOf(t, declaredMetrics(t), everyMetric))
	used = used.Or(health.Evidence).Or(ledger.Readings)
	for reading := range device.Everything().All {
		used = used.Or(reading.Spec().From)
		if limit, ok := reading.Spec().Limit.Get(); ok {
			used.Add(limit)
		}
	}
	assert.Empty(t, device.Everything().Without(used).String(), "record these in readings.go, or take them out of the table")
}

func TestTableAgreesWithMetadata(t *testing.T) {
	declared := declaredMetrics(t)
	byMetric, _ := recordedReadings(recorderOf(t, declared, everyMetric))
	require.NotEmpty(t, byMetric)
	for name, readings := range byMetric {
		unit := device.Unit(declared[name].Unit)
		if strings.HasPrefix(string(unit), "{") { // a count of things, such as {error}
			unit = device.Number
		}
		for reading := range readings.All {
			spec := reading.Spec()
			grows := spec.Kind == device.Total || spec.Kind == device.TimeInState || spec.Kind == device.ErrorCount
			assert.Equal(t, spec.Unit, unit, "the unit of %s and of %s", reading, name)
			assert.Equal(t, grows, declared[name].Sum.Monotonic, "whether %s and %s only grow", reading, name)
		}
	}
}

func TestReadingIsRecordedOnceForEachDeviceThatCanHaveIt(t *testing.T) {
	declared := declaredMetrics(t)
	r := recorderOf(t, declared, everyMetric)
	_, all := recordedReadings(r)
	for kind, roles := range rolesOfKind {
		readingOfSeries := map[string]device.Reading{}
		for reading := range all.All {
			var want, got []float64
			if reading.Spec().On&roles != 0 {
				want = valuesOf(reading)
			}
			for _, p := range pointsOf(r, kind, reading) {
				got = append(got, p.value)
				other, taken := readingOfSeries[p.metric+p.attributes]
				assert.False(t, taken, "%s and %s are both %s %s", reading, other, p.metric, p.attributes)
				readingOfSeries[p.metric+p.attributes] = reading

				// metadata.yaml tells a MIG device's metrics by their names. Bytes under a GPU's name would count twice.
				if namedForMIG := strings.HasPrefix(p.metric, "nvidia.gpu.mig."); namedForMIG || reading.Spec().Unit == device.Bytes {
					assert.Equal(t, kind == device.MIG, namedForMIG, "%s as %s", reading, p.metric)
				}
			}
			assert.Equal(t, want, got, "%s on a device of kind %d", reading, kind)
		}
	}
}

func TestMetricAsksForItsOwnReadingsOnly(t *testing.T) {
	declared := declaredMetrics(t)
	byMetric, _ := recordedReadings(recorderOf(t, declared, everyMetric))
	for name := range declared {
		r := recorderOf(t, declared, func(other string) bool { return other == name })
		assert.Equal(t, byMetric[name].String(), r.readings().String(), name)
	}
}
