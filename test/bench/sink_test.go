package bench

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/otlp"
)

// A sink is an OTLP/HTTP backend that counts what it gets.
type sink struct {
	url                      string
	requests, bytes, records atomic.Int64
	// last is the body of the last request.
	last atomic.Pointer[[]byte]
}

func newSink(b *testing.B) *sink {
	b.Helper()
	s := &sink{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // Its sender was killed.
		}
		if r.URL.Path == "/v1/logs" {
			count, err := countRecords(body)
			assert.NoError(b, err)
			s.records.Add(int64(count))
		}
		s.last.Store(&body)
		s.bytes.Add(int64(len(body)))
		w.Header().Set("Content-Type", "application/x-protobuf")
		s.requests.Add(1)
	}))
	b.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func countRecords(zipped []byte) (int, error) {
	body, err := otlp.Gunzip(zipped)
	if err != nil {
		return 0, err
	}
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
	if err != nil {
		return 0, err
	}
	return logs.LogRecordCount(), nil
}

// series counts the points of the last request.
func (s *sink) series(b *testing.B) int {
	b.Helper()
	body, err := otlp.Gunzip(*s.last.Load())
	require.NoError(b, err)
	metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(body)
	require.NoError(b, err)
	return metrics.DataPointCount()
}

// pipeline returns a config that sends one signal of a receiver to the sink.
func (s *sink) pipeline(signal, receiver string) string {
	return fmt.Sprintf("{exporters: {otlp_http: {endpoint: %q}}, service: {pipelines: {%s: {receivers: [%s], exporters: [otlp_http]}}}}", s.url, signal, receiver)
}

func (s *sink) await(b *testing.B, requests int64) {
	b.Helper()
	require.Eventually(b, func() bool { return s.requests.Load() >= requests }, time.Minute+time.Duration(requests)*10*time.Second, 20*time.Millisecond)
}
