package e2e

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // The exporter compresses by default.

	"github.com/otelcol-gpu/otelcol-gpu/test/otlp"
)

// A sink is an OTLP backend on loopback that keeps all it is sent, over either protocol.
type sink struct {
	grpcAddress, httpURL string
	metrics              batches[pmetric.Metrics]
	logs                 batches[plog.Logs]
	down                 atomic.Bool // while set, OTLP/HTTP is answered with 503
}

type batches[T pmetric.Metrics | plog.Logs] struct {
	mu   sync.Mutex
	kept []T
}

func (b *batches[T]) add(batch T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.kept = append(b.kept, batch)
}

func (b *batches[T]) all() []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.kept)
}

func newSink(t *testing.T) *sink {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &sink{grpcAddress: listener.Addr().String()}

	server := grpc.NewServer()
	pmetricotlp.RegisterGRPCServer(server, &metricsService{sink: s})
	plogotlp.RegisterGRPCServer(server, &logsService{sink: s})
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	t.Cleanup(server.Stop)

	mux := http.NewServeMux()
	mux.Handle("POST /v1/metrics", receive(&s.metrics, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics))
	mux.Handle("POST /v1/logs", receive(&s.logs, new(plog.ProtoUnmarshaler).UnmarshalLogs))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	s.httpURL = web.URL
	return s
}

type metricsService struct {
	pmetricotlp.UnimplementedGRPCServer
	sink *sink
}

func (m *metricsService) Export(_ context.Context, r pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	m.sink.metrics.add(r.Metrics())
	return pmetricotlp.NewExportResponse(), nil
}

type logsService struct {
	plogotlp.UnimplementedGRPCServer
	sink *sink
}

func (l *logsService) Export(_ context.Context, r plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	l.sink.logs.add(r.Logs())
	return plogotlp.NewExportResponse(), nil
}

func receive[T pmetric.Metrics | plog.Logs](into *batches[T], unmarshal func([]byte) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		batch, err := unmarshal(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		into.add(batch)
		w.Header().Set("Content-Type", "application/x-protobuf")
	}
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Header.Get("Content-Encoding") != "gzip" {
		return body, err
	}
	return otlp.Gunzip(body)
}
