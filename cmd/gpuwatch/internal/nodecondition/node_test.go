package nodecondition

import (
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/fitness"
)

var (
	fit     = fitness.Answer{Status: fitness.Fit, Line: "fit: 8 GPUs ok"}
	unfit   = fitness.Answer{Status: fitness.Unfit, Line: `unfit: "GPU" 3`}
	unknown = fitness.CannotTell("why")
	start   = time.Unix(1800000000, 0).UTC()
)

// apiServer has one node, and takes the token in its directory of credentials.
type apiServer struct {
	t           *testing.T
	credentials string

	mu               sync.Mutex // guards all following fields
	node             nodeObject
	token            string
	requests, writes int
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	assert.Equal(s.t, "PATCH /api/v1/nodes/n1/status", r.Method+" "+r.URL.Path)
	var answer any = &s.node
	if r.Header.Get("Authorization") != "Bearer "+s.token {
		w.WriteHeader(http.StatusUnauthorized)
		answer = map[string]string{"message": "who are you"}
	} else if !r.URL.Query().Has("dryRun") {
		s.writes++
		assert.NoError(s.t, json.NewDecoder(r.Body).Decode(&s.node))
	}
	assert.NoError(s.t, json.NewEncoder(w).Encode(answer))
}

func newAPIServer(t *testing.T) *apiServer {
	t.Helper()
	s := &apiServer{t: t, credentials: t.TempDir(), token: "first"}
	server := httptest.NewTLSServer(s)
	t.Cleanup(server.Close)
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	require.NoError(t, err)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	s.give("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.give("token", "first\n")
	return s
}

func (s *apiServer) give(name, text string) {
	require.NoError(s.t, os.WriteFile(filepath.Join(s.credentials, name), []byte(text), 0o600))
}

func (s *apiServer) newNode() *Node {
	n, err := InCluster("n1", s.credentials)
	require.NoError(s.t, err)
	return n
}

// report returns how many requests the report has made, and how many of those were writes.
func (s *apiServer) report(n *Node, answer fitness.Answer, after time.Duration) [2]int {
	require.NoError(s.t, n.Report(s.t.Context(), answer, start.Add(after)))
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.requests, s.writes = 0, 0 }()
	return [2]int{s.requests, s.writes}
}

var nothing, onlyRead, written = [2]int{}, [2]int{1, 0}, [2]int{2, 1}

func TestOnlyAChangeIsWritten(t *testing.T) {
	s := newAPIServer(t)
	n := s.newNode()
	assert.Equal(t, nothing, s.report(n, unknown, 0))
	assert.Equal(t, written, s.report(n, fit, 0))
	assert.Equal(t, "False", s.node.Status.Conditions[0].Status)
	assert.Equal(t, nothing, s.report(n, fitness.Answer{Line: "fit, with a GPU that is hot"}, 9*time.Minute))
	assert.Equal(t, onlyRead, s.report(n, fit, 12*time.Minute))

	assert.Equal(t, written, s.report(n, unfit, 13*time.Minute))
	assert.Equal(t, nothing, s.report(n, unknown, time.Hour), "it lifts nothing")
	assert.Equal(t, onlyRead, s.report(s.newNode(), unfit, time.Hour), "nor does a new pod write")
	assert.Equal(t, written, s.report(n, fitness.Answer{Status: fitness.Unfit, Line: "worse"}, time.Hour))
	want := condition{Type, "True", "GPUFault", "worse", start.Add(time.Hour), start.Add(13 * time.Minute)}
	assert.Equal(t, []condition{want}, s.node.Status.Conditions, "the time of the transition stays")
}

func TestANodeThatIsRegisteredAnewGetsTheConditionBack(t *testing.T) {
	s := newAPIServer(t)
	n := s.newNode()
	s.report(n, unfit, 0)
	s.node = nodeObject{}
	assert.Equal(t, written, s.report(n, unfit, 12*time.Minute))
	assert.Equal(t, unfit.Line, s.node.Status.Conditions[0].Message)
}

func TestARefusedRequestIsRepeatedEverMoreRarelyWithTheLatestToken(t *testing.T) {
	s := newAPIServer(t)
	n := s.newNode()
	s.token = "second"
	var failedAt []int
	for second := range 200 {
		if err := n.Report(t.Context(), unfit, start.Add(time.Duration(second)*time.Second)); err != nil {
			require.ErrorContains(t, err, "401 Unauthorized. who are you")
			failedAt = append(failedAt, second)
		}
	}
	assert.Equal(t, []int{0, 5, 15, 35, 75, 135, 195}, failedAt)
	s.give("token", "second")
	assert.Equal(t, 1, s.report(n, unfit, 255*time.Second)[1])
}

func TestOutsideAPodThereIsNoServerToAsk(t *testing.T) {
	s := newAPIServer(t)
	_, err := InCluster("", s.credentials)
	require.ErrorContains(t, err, "name is empty")
	s.give("ca.crt", "")
	_, err = InCluster("n1", s.credentials)
	require.ErrorContains(t, err, "no certificate")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	_, err = InCluster("n1", s.credentials)
	require.ErrorContains(t, err, "not a pod")
}
