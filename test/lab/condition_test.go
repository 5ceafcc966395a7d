//go:build lab

package lab

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/kubeapi"
)

func patchNode(t *testing.T, token, path, patch string) (int, string) {
	t.Helper()
	// That is the address of the guest's dummy interface, for which the certificate is made.
	return kubeapi.Patch(t, "https://192.0.2.1:6443/api/v1/nodes/"+path, serverCertificate, token, patch)
}

func TestCondition(t *testing.T) {
	installDriver(t)
	startClusterWithAccounts(t)
	apply(t, `{apiVersion: v1, kind: Node, metadata: {name: other}}`)
	deploy(t, "node-condition").awaitGPUs(t)
	const (
		condition = `kubectl get node lab --output=jsonpath='{range .status.conditions[?(@.type=="GPUUnhealthy")]}{.status} {.message}{end}'`
		fit       = "False no GPU or network port has a condition that drains"
		log       = `cat /var/log/containers/otelcol-gpu-node-condition-*.log`
	)
	t.Cleanup(func() { t.Log(try(log)) })
	eventually(t, `[ "$(`+condition+`)" = "$1" ]`, fit)

	t.Run("a fatal XID sets the condition", func(t *testing.T) {
		logXID(t, 1, 79)
		within60s(t, time.Now(), condition, "True "+unfitLine)
	})

	t.Run("a clear lifts it", func(t *testing.T) {
		began := time.Now()
		sh(t, `kubectl -n otelcol-gpu exec daemonset/otelcol-gpu -- gpuwatch clear 1`)
		within60s(t, began, condition, fit)
	})

	t.Run("the pod's token changes no other node, and nothing else of its own", func(t *testing.T) {
		pod := `kubectl -n otelcol-gpu get pods --selector=app.kubernetes.io/name=otelcol-gpu-node-condition --output=jsonpath={..metadata.name}`
		token := sh(t, `kubectl -n otelcol-gpu create token otelcol-gpu-node-condition --bound-object-kind=Pod --bound-object-name=$(`+pod+`)`)
		const unhealthy = `{"status": {"conditions": [{"type": "GPUUnhealthy", "status": "True"}]}}`
		status, body := patchNode(t, token, "lab/status?dryRun=All", unhealthy)
		require.Equal(t, http.StatusOK, status, body)
		for _, c := range []struct{ path, patch, says string }{
			{"other/status", unhealthy, "only the node that its pod runs on"},
			{"lab/status", `{"metadata": {"labels": {"a": "b"}}}`, "labels"},
			{"lab/status", `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`, "but the condition"},
			{"lab", `{"spec": {"unschedulable": true}}`, "cannot patch resource"},
		} {
			status, body := patchNode(t, token, c.path, c.patch)
			assert.Equal(t, http.StatusForbidden, status, c.patch)
			assert.Contains(t, body, c.says)
		}
	})

	t.Run("the pod is small, and AppArmor denies nothing", func(t *testing.T) {
		t.Log(sh(t, `grep -E 'VmRSS|RssAnon' /proc/$(pgrep -x gpuwatch)/status`))
		assert.Equal(t, "0 0", sh(t, `kubectl -n otelcol-gpu get pods --output=jsonpath={..restartCount}`))
		assert.Empty(t, denials(t))
	})
}
