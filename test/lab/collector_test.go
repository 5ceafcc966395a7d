//go:build lab

package lab

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// quickly is the flags that make a Collector collect every 2 s, without taking slow emulation for a sick driver.
const quickly = "--set=receivers.nvidia_gpu.collection_interval=2s --set=receivers.nvidia_gpu.timeout=1m"

// A collector is a running Collector, however it was started.
type collector struct {
	address string
	log     func(*testing.T) string
}

// A page is one scrape of the Prometheus endpoint.
type page map[string]*dto.MetricFamily

// values returns those of a metric's series whose labels include these values.
func (p page) values(name string, labels ...string) (values []float64) {
	for _, series := range p[name].GetMetric() {
		lacks := func(value string) bool {
			return !slices.ContainsFunc(series.GetLabel(), func(l *dto.LabelPair) bool { return l.GetValue() == value })
		}
		if !slices.ContainsFunc(labels, lacks) {
			values = append(values, series.GetGauge().GetValue()+series.GetCounter().GetValue())
		}
	}
	return values
}

func (p page) sum(name string, labels ...string) (sum float64) {
	for _, value := range p.values(name, labels...) {
		sum += value
	}
	return sum
}

func (p page) count(name string, labels ...string) int { return int(p.sum(name, labels...)) }

func (p page) is(gpu int, state string) bool { return p.count("hw_status", uuid(gpu), state) == 1 }

func (p page) xids(labels ...string) int { return p.count("nvidia_gpu_xid_errors_total", labels...) }

// scrape is empty while the Collector does not answer.
func (c collector) scrape() page {
	response, err := (&http.Client{Timeout: time.Minute}).Get("http://" + c.address + ":9464/metrics")
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil
	}
	return families
}

func (c collector) await(t *testing.T, what string, done func(page) bool) (p page) {
	t.Helper()
	until(t, what, func() bool {
		p = c.scrape()
		return done(p)
	})
	return p
}

func (c collector) awaitGPUs(t *testing.T) page {
	t.Helper()
	return c.await(t, "four GPUs", func(p page) bool { return len(p.values("hw_power_watts")) == 4 })
}

// after waits for that many more collections, and returns the last.
func (c collector) after(t *testing.T, collections int) page {
	t.Helper()
	energy := func(p page) float64 { return p.sum("hw_energy_joules_total") }
	p := c.awaitGPUs(t)
	for range collections {
		before := energy(p)
		c.await(t, "a collection", func(p page) bool { return energy(p) > before })
		p = c.awaitGPUs(t) // the scrape that saw one GPU change may have had the others' old values
	}
	return p
}

// requireBilled waits until the workload with these label values has been billed for time and energy on a GPU.
func (c collector) requireBilled(t *testing.T, gpu int, workload ...string) page {
	t.Helper()
	labels := append([]string{uuid(gpu)}, workload...)
	return c.await(t, "a bill for "+strings.Join(workload, " "), func(p page) bool {
		return p.sum("nvidia_gpu_workload_gpu_time_seconds_total", labels...) > 0 &&
			p.sum("nvidia_gpu_workload_energy_joules_total", labels...) > 0
	})
}

// requireFatalXID logs XID 79 for a GPU that is ok, and on which this workload runs.
func (c collector) requireFatalXID(t *testing.T, gpu int, workload string) {
	t.Helper()
	require.True(t, c.awaitGPUs(t).is(gpu, "ok"))
	logXID(t, gpu, 79)
	assert.True(t, c.after(t, 2).is(gpu, "failed"), "within two collections")
	p := c.after(t, 1)
	assert.Equal(t, 1, p.xids(uuid(gpu), "fatal"))
	assert.Equal(t, 1, p.count("hw_status", "failed"))
	lines := linesWith(c.log(t), "XID 79")
	require.Len(t, lines, 1)
	assert.Regexp(t, uuid(gpu)+`.* Action: reboot_node\. Workloads on it: `+workload+`\.`, lines[0])
}

// requireNoDetails checks what a Collector without the add-on process-details makes of a process of startUnit.
func (c collector) requireNoDetails(t *testing.T, gpu int, unit string) {
	t.Helper()
	p := c.requireBilled(t, gpu, "service", unit)
	assert.Empty(t, p.values("nvidia_gpu_workload_memory_limit_bytes"))
	assert.Positive(t, p.sum("nvidia_gpu_process_host_memory_usage_bytes", unit, program[:15]))
	assert.Len(t, linesWith(c.log(t), "The add-on process-details"), 1)
}

// requireDetails is the same with the add-on.
func (c collector) requireDetails(t *testing.T, gpu int, unit string) {
	t.Helper()
	p := c.requireBilled(t, gpu, "service", unit)
	assert.Equal(t, quotaBytes, p.count("nvidia_gpu_workload_memory_limit_bytes", unit, "hami"))
	assert.Positive(t, p.sum("nvidia_gpu_process_host_memory_usage_bytes", unit, program))
	assert.Empty(t, linesWith(c.log(t), "process-details"))
}

// denials returns what AppArmor has refused since the boot. The journal keeps what the kernel's log has lost by wrapping.
func denials(t *testing.T) []string {
	t.Helper()
	return linesWith(sh(t, `journalctl --sync; journalctl --output=cat _TRANSPORT=audit _TRANSPORT=kernel`), `apparmor="DENIED"`)
}
