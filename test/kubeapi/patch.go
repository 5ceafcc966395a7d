// Package kubeapi makes requests to the API server of a test's own cluster.
package kubeapi

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Patch sends a strategic merge patch, and returns the answer's status and body. kubectl would first get the
// object, which a token may have no right to.
func Patch(t *testing.T, address, authorityFile, token, patch string) (int, string) {
	t.Helper()
	authority, err := os.ReadFile(authorityFile)
	require.NoError(t, err)
	authorities := x509.NewCertPool()
	require.True(t, authorities.AppendCertsFromPEM(authority))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPatch, address, strings.NewReader(patch))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}, DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}
