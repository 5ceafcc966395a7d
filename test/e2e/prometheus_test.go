//go:build deploy

package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// A prometheus is a real server on loopback, with default settings but for its config, its flags and its OTLP receiver.
type prometheus struct {
	t   testing.TB
	url string
}

func startPrometheus(t testing.TB, config string, flags ...string) *prometheus {
	t.Helper()
	dir, address := t.TempDir(), "127.0.0.1:"+sim.FreePorts(t, 1)[0]
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	binary, err := filepath.Abs("../../build/tools/prometheus")
	require.NoError(t, err)
	cmd := exec.Command(binary, append(flags, "--web.listen-address="+address, "--web.enable-otlp-receiver")...)
	cmd.Dir = dir
	require.NoError(t, cmd.Start(), "run make e2e")
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // Its data goes with the test.
		_ = cmd.Wait()
	})
	p := &prometheus{t, "http://" + address}
	require.Eventually(t, func() bool {
		response, err := http.Get(p.url + "/-/ready")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, patience, 50*time.Millisecond)
	return p
}

// otlpURL is the endpoint for an otlp_http exporter.
func (p *prometheus) otlpURL() string { return p.url + "/api/v1/otlp" }

// scraping returns a config that scrapes the collectors every second.
func scraping(collectors ...*collector) string {
	var targets []string
	for _, c := range collectors {
		target, _ := url.Parse(c.metricsURL) // It is ours.
		targets = append(targets, strconv.Quote(target.Host))
	}
	return "scrape_configs:\n- job_name: gpu\n  scrape_interval: 1s\n  static_configs: [{targets: [" + strings.Join(targets, ", ") + "]}]\n"
}

// A sample is one row of an instant query.
type sample struct {
	labels map[string]string
	value  float64
}

func (p *prometheus) query(promQL string) []sample {
	p.t.Helper()
	return p.queryAt(promQL, time.Now())
}

func (p *prometheus) queryAt(promQL string, at time.Time) []sample {
	p.t.Helper()
	response, err := http.PostForm(p.url+"/api/v1/query", url.Values{"query": {promQL}, "time": {at.Format(time.RFC3339Nano)}})
	require.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
			}
		}
	}
	require.NoError(p.t, json.NewDecoder(response.Body).Decode(&answer))
	require.Empty(p.t, answer.Error, promQL)
	var samples []sample
	for _, row := range answer.Data.Result {
		var text string
		require.NoError(p.t, json.Unmarshal(row.Value[1], &text))
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(p.t, err)
		samples = append(samples, sample{row.Metric, value})
	}
	return samples
}

// await returns the query's rows once it has this many.
func (p *prometheus) await(promQL string, rows int) []sample {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		samples := p.query(promQL)
		if len(samples) == rows {
			return samples
		}
		require.True(p.t, time.Now().Before(deadline), "%s has not %d rows: %v", promQL, rows, samples)
	}
}
