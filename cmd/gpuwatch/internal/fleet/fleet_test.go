package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

// These tests have a stand-in for the server. Those in test/e2e/fleet_usage_test.go run the queries on a real one.

const secret = "s3cret"

var (
	midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	oneDay   = &usage.Query{Period: period{From: midnight, To: midnight.Add(24 * time.Hour)}, By: []usage.Grouping{usage.ByWorkload}}
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func withPassword(address string) string {
	return strings.Replace(address, "//", "//ann:"+secret+"@", 1)
}

func read(ctx context.Context, t *testing.T, address, httpConfig string) (*usage.Report, error) {
	t.Helper()
	s, err := NewServer(address, httpConfig)
	require.NoError(t, err)
	tally, err := Read(ctx, s, oneDay, func(int, int) {})
	if err != nil {
		return nil, err
	}
	return tally.Report(), nil
}

func vector(w io.Writer, rows ...string) {
	_, _ = fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[%s]}}`, strings.Join(rows, ","))
}

func jobRow(id, since, value string) string {
	return fmt.Sprintf(`{"metric":{"host_name":"a","hw_id":"GPU-0","nvidia_gpu_workload_kind":"slurm_job","nvidia_gpu_workload_id":%q,`+
		`"nvidia_gpu_workload_since":%q,"slurm_job_name":"train\u001b[2J","slurm_job_array_id":"3_1"},"value":[0,%q]}`, id, since, value)
}

func asksForHeldTime(r *http.Request) bool {
	return strings.Contains(r.FormValue("query"), "last_over_time("+metricOf[held])
}

// oneJob answers for a job that has held a GPU since midnight.
func oneJob(w http.ResponseWriter, r *http.Request) {
	if !asksForHeldTime(r) {
		vector(w)
		return
	}
	at, _ := strconv.ParseFloat(r.FormValue("time"), 64)
	vector(w, jobRow("5", midnight.Format(time.RFC3339), fmt.Sprint(at-float64(midnight.Unix()))))
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestErrorsSayWhatIsWrongAndKeepThePassword(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"refuses access (client error: 401)":  answer(401, "no user has the password "+secret),
		"refuses access (client error: 403)":  answer(403, ""),
		"give the URL that /api/v1/query is":  answer(404, "not found"),
		"does not answer as a Prometheus":     answer(200, "<html>"+secret),
		"as a Prometheus does":                answer(200, `{"status":"success","data":{"resultType":"scalar","result":[0,"1"]}}`),
		"at present (server error: 503)":      answer(503, "Service Unavailable"),
		"at present (client error: 429)":      answer(429, ""),
		"over its limits: it timed out":       answer(503, `{"status":"error","errorType":"timeout","error":"query timed out in expression evaluation"}`),
		"refuses a query: no \ufffd[2Jtenant": answer(400, `{"status":"error","errorType":"bad_data","error":"no \u001b[2Jtenant"}`),
		"has no " + metricOf[held]:            func(w http.ResponseWriter, _ *http.Request) { vector(w) },
		"only series of older agents": func(w http.ResponseWriter, r *http.Request) {
			if asksForHeldTime(r) {
				vector(w, jobRow("5", "", "1"))
			} else {
				vector(w)
			}
		},
		"no whole answer": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, `{"status":`)
		},
	} {
		address := serve(t, handler).URL
		_, err := read(t.Context(), t, withPassword(address)+"?token="+secret, "")
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, address)
		assert.NotContains(t, err.Error(), secret)
	}
}

func TestAServerThatIsDown(t *testing.T) {
	server := serve(t, oneJob)
	server.Close()
	_, err := read(t.Context(), t, withPassword(server.URL), "")
	require.ErrorContains(t, err, "no whole answer from "+server.URL)
	assert.NotContains(t, err.Error(), secret)
}

func TestAServerThatNeverAnswers(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm() // Until the body is read, the server does not notice that its client has left.
		<-r.Context().Done()
	})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := read(ctx, t, withPassword(server.URL), "")
	assert.EqualError(t, err, server.URL+" did not answer in time")
}

func TestCredentialsAreSent(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != secret && r.Header.Get("Authorization") != "Bearer "+secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		oneJob(w, r)
	})
	file := filepath.Join(t.TempDir(), "http.yml")
	require.NoError(t, os.WriteFile(file, []byte("authorization: {credentials: "+secret+"}"), 0o600))
	for address, httpConfig := range map[string]string{withPassword(server.URL): "", server.URL: file} {
		r, err := read(t.Context(), t, address, httpConfig)
		require.NoError(t, err)
		assert.InDelta(t, 24, r.Total.Hours, 1e-6)
	}
}

func TestABadAddressOrFileIsNotQuoted(t *testing.T) {
	for _, address := range []string{
		"prometheus:9090", "ann:" + secret + "@prometheus", "ftp://ann:" + secret + "@prometheus", "http://ann:" + secret + "%zz@prometheus",
		"http://ann:1/" + secret + "@prometheus", "http://ann:1#" + secret + "@prometheus",
	} {
		_, err := NewServer(address, "")
		require.ErrorContains(t, err, "such as http://prometheus:9090", address)
		assert.NotContains(t, err.Error(), secret)
	}
	file := filepath.Join(t.TempDir(), "http.yml")
	for _, text := range []string{
		secret, "authorization: " + secret, "basic_auth: {password:" + secret + "}", "bearer_token: *" + secret,
		"proxy_url: http://ann:" + secret + "%zz@proxy",
	} {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := NewServer("http://prometheus", file)
		require.ErrorContains(t, err, file, text)
		assert.NotContains(t, err.Error(), secret)
	}
	_, err := NewServer("http://prometheus", file+".absent")
	assert.ErrorContains(t, err, "no such file")
}

func FuzzAddress(f *testing.F) {
	f.Add("http://ann:", "@prometheus:9090/select")
	f.Add("https://ann:1/", "@[::1]")
	f.Fuzz(func(t *testing.T, before, after string) {
		if s, err := NewServer(before+secret+after, ""); err == nil {
			name, err := url.Parse(s.name)
			require.NoError(t, err)
			assert.Nil(t, name.User)
			assert.Empty(t, name.RawQuery)
		}
	})
}

func TestWindowsAreHalvedUntilTheServerTakesThem(t *testing.T) {
	milliseconds := regexp.MustCompile(`\[(\d+)ms\]`)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if n, _ := strconv.ParseInt(milliseconds.FindStringSubmatch(r.FormValue("query"))[1], 10, 64); n > 2*time.Hour.Milliseconds() {
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		oneJob(w, r)
	})
	r, err := read(t.Context(), t, server.URL, "")
	require.NoError(t, err)
	assert.InDelta(t, 24, r.Total.Hours, 1e-6)
}

func TestWhatMayBeMissingIsNoted(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !asksForHeldTime(r) {
			_, _ = io.WriteString(w, `{"status":"success","warnings":["a store is down"],"data":{"resultType":"vector","result":[]}}`)
			return
		}
		since := midnight.Format(time.RFC3339)
		vector(w, jobRow("5", since, "3600"), jobRow("6", since, "NaN"), jobRow("7", since, "+Inf"), jobRow("8", since, "-1"),
			strings.Replace(jobRow("9", "", "3600"), `"a"`, `"old"`, 1))
	})
	r, err := read(t.Context(), t, server.URL, "")
	require.NoError(t, err)
	require.Len(t, r.Rows, 1, "a value that is no total is left out")
	assert.Equal(t, []string{"slurm_job", "5", "train\ufffd[2J 3_1"}, r.Rows[0].Values)
	assert.InDelta(t, 1, r.Total.Hours, 1e-6)
	assert.Nil(t, r.Total.Idle, "work that was not measured is not idle")
	assert.Nil(t, r.Total.KWh)
	assert.Nil(t, r.Total.Stalled)
	assert.Nil(t, r.Total.SM)
	for _, note := range []string{"warned: a store is down", "older agents, from old", "Unallocated time is missing for some GPUs of a", "model is unknown"} {
		assert.Contains(t, strings.Join(r.Notes, "\n"), note)
	}
}

func TestActivityThatLacksAPartGivesNoMean(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if query := r.FormValue("query"); strings.Contains(query, activityMetric) && !strings.Contains(query, `"flop"`) {
			vector(w, jobRow("5", midnight.Format(time.RFC3339), "3600"))
		} else {
			oneJob(w, r)
		}
	})
	r, err := read(t.Context(), t, server.URL, "")
	require.NoError(t, err)
	assert.Nil(t, r.Total.FLOP)
}

func TestProgressReachesItsTotal(t *testing.T) {
	s, err := NewServer(serve(t, oneJob).URL, "")
	require.NoError(t, err)
	var partial, whole atomic.Int64
	_, err = Read(t.Context(), s, oneDay, func(done, total int) {
		if assert.LessOrEqual(t, done, total); done == total {
			whole.Add(1)
		} else {
			partial.Add(1)
		}
	})
	require.NoError(t, err)
	assert.Positive(t, partial.Load())
	assert.Positive(t, whole.Load())
}

func TestProgressIsShownWhileTheServerIsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shown := 0
		_, stop := showProgress(func(int, int) { shown++ }, 10)
		time.Sleep(3*heartbeat + time.Second)
		stop()
		time.Sleep(3 * heartbeat)
		assert.Equal(t, 3, shown)
	})
}

func TestALabelIsNamedAsByKubeStateMetrics(t *testing.T) {
	for name, want := range map[string]string{
		"team": "label_team", "app.kubernetes.io/part-of": "label_app_kubernetes_io_part_of", "costCenter": "label_cost_center",
	} {
		assert.EqualValues(t, want, exportedName(name))
	}
}
