// Package nodecondition keeps one condition of a Kubernetes node. It makes one kind of request, a patch of the node's
// status, so it needs no client library and no other right.
package nodecondition

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/fitness"
)

const (
	// Type is the condition's name. As with Node Problem Detector's conditions, True means a problem.
	Type = "GPUUnhealthy"
	// PodCredentials is where a pod has its service account's token.
	PodCredentials = "/var/run/secrets/kubernetes.io/serviceaccount"

	requestTimeout = 15 * time.Second
	// recheckAfter is about how long the node is trusted to have kept the condition. It loses it if it is registered anew.
	recheckAfter = 10 * time.Minute
	// The pause after a request that failed doubles from shortestPause to longestPause.
	shortestPause, longestPause = 5 * time.Second, time.Minute
)

type condition struct {
	Type       string    `json:"type"`
	Status     string    `json:"status"`
	Reason     string    `json:"reason"`
	Message    string    `json:"message"`
	Heartbeat  time.Time `json:"lastHeartbeatTime,omitzero"`
	Transition time.Time `json:"lastTransitionTime,omitzero"`
}

// nodeObject is both a patch and the part of the answer that matters.
type nodeObject struct {
	Status struct {
		Conditions []condition `json:"conditions,omitempty"`
	} `json:"status"`
}

// Node is one node at the API server. One goroutine uses it at a time.
type Node struct {
	client         *http.Client
	url, tokenFile string

	// confirmed is what the node was last known to have, without its times. It is looked at again from recheckAt.
	confirmed condition
	recheckAt time.Time
	// After a failure no request is made before retryAt.
	pause   time.Duration
	retryAt time.Time
}

// InCluster returns a node of the cluster in which this process runs. It makes no request.
func InCluster(name, credentials string) (*Node, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("this is not a pod: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set")
	}
	if name == "" {
		return nil, errors.New("the node's name is empty")
	}
	authorityFile, authorities := filepath.Join(credentials, "ca.crt"), x509.NewCertPool()
	if pem, err := os.ReadFile(authorityFile); err != nil {
		return nil, err
	} else if !authorities.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s has no certificate", authorityFile)
	}
	// Requests are minutes apart, so a connection that stayed open would only burden the server.
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}, DisableKeepAlives: true}
	return &Node{
		client:    &http.Client{Transport: transport, Timeout: requestTimeout},
		url:       "https://" + net.JoinHostPort(host, port) + "/api/v1/nodes/" + url.PathEscape(name) + "/status",
		tokenFile: filepath.Join(credentials, "token"),
	}, nil
}

// Report makes the condition agree with an answer. It may be called often: it writes only what has changed, and an
// answer of Unknown changes nothing.
func (n *Node) Report(ctx context.Context, answer fitness.Answer, now time.Time) error {
	// The line of a fit node names conditions that can come and go all day, so it is left out.
	want := condition{Type: Type, Status: "False", Reason: "GPUsAreFit", Message: "no GPU or network port has a condition that drains"}
	if answer.Status == fitness.Unfit {
		want = condition{Type: Type, Status: "True", Reason: "GPUFault", Message: answer.Line}
	}
	isUpToDate := want == n.confirmed && now.Before(n.recheckAt)
	if answer.Status == fitness.Unknown || isUpToDate || now.Before(n.retryAt) {
		return nil
	}
	if err := n.set(ctx, want, now.UTC().Truncate(time.Second)); err != nil {
		n.pause = min(max(2*n.pause, shortestPause), longestPause)
		n.confirmed, n.retryAt = condition{}, now.Add(n.pause)
		return err
	}
	// The random part keeps the nodes of one rollout from coming back together.
	n.confirmed, n.recheckAt, n.pause = want, now.Add(recheckAfter+rand.N(recheckAfter/5)), 0
	return nil
}

func (n *Node) set(ctx context.Context, want condition, now time.Time) error {
	// A dry run of an empty patch reads the node. The right to get a node could not be limited to this one.
	node, err := n.patch(ctx, "?dryRun=All", nodeObject{})
	if err != nil {
		return err
	}
	want.Heartbeat, want.Transition = now, now
	if at := slices.IndexFunc(node.Status.Conditions, func(c condition) bool { return c.Type == Type }); at >= 0 {
		has := node.Status.Conditions[at]
		if has.Status == want.Status && has.Reason == want.Reason && has.Message == want.Message {
			return nil
		}
		if has.Status == want.Status {
			want.Transition = has.Transition
		}
	}
	var change nodeObject
	change.Status.Conditions = []condition{want}
	_, err = n.patch(ctx, "", change)
	return err
}

// patch returns the node as it is afterwards. A strategic merge replaces a condition by its type, and keeps the others.
func (n *Node) patch(ctx context.Context, query string, change nodeObject) (node nodeObject, _ error) {
	token, err := os.ReadFile(n.tokenFile) // the kubelet renews it
	if err != nil {
		return node, err
	}
	body, err := json.Marshal(change)
	if err != nil {
		return node, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPatch, n.url+query, bytes.NewReader(body))
	if err != nil {
		return node, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	request.Header.Set("User-Agent", "gpuwatch")
	response, err := n.client.Do(request)
	if err != nil {
		return node, err
	}
	defer func() { _ = response.Body.Close() }()
	const longestAnswer = 8 << 20
	answer := json.NewDecoder(io.LimitReader(response.Body, longestAnswer))
	if response.StatusCode != http.StatusOK {
		var refusal struct{ Message string }
		_ = answer.Decode(&refusal) // a proxy's answer has no message
		return node, fmt.Errorf("the API server answers %s. %s", response.Status, refusal.Message)
	}
	return node, answer.Decode(&node)
}
