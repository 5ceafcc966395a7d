//go:build deploy

package e2e

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/kubeapi"
)

const conditionAccount = "otelcol-gpu-node-condition"

func TestDeployKubernetesNodeCondition(t *testing.T) {
	server, controller := operatorCluster(t)
	kubectl := func(args ...string) (string, error) {
		out, err := kubeCommand(t, slices.Concat(server, []string{"--namespace=otelcol-gpu"}, args)...).CombinedOutput()
		return strings.TrimSpace(string(out)), err
	}
	must := func(args ...string) string {
		t.Helper()
		out, err := kubectl(args...)
		require.NoError(t, err, out)
		return out
	}
	out, err := kubeApply(t, server, kubeRender(t, "agent", "node-condition"))
	require.NoError(t, err, out)
	const ours = "--selector=app.kubernetes.io/name=" + conditionAccount
	must("patch", "node", "container", "--subresource=status",
		`--patch={"status": {"conditions": [{"type": "Ready", "status": "True"}, {"type": "Other", "status": "False"}]}}`)

	var nodes []string
	controller.until("a pod on each GPU node", func() bool {
		nodes = strings.Fields(must("get", "pods", ours, "--output=jsonpath={.items[*].spec.nodeName}"))
		return len(nodes) == len(operatorNodes)-1
	})
	assert.NotContains(t, nodes, "no-gpu")
	images := strings.Fields(must("get", "daemonsets", "--output=jsonpath={.items[*].spec.template.spec.containers[*].image}"))
	assert.Equal(t, []string{images[0], images[0]}, images)
	pod := must("get", "pods", ours, "--field-selector=spec.nodeName=container", "--output=jsonpath={.items[0].metadata.name}")
	token := must("create", "token", conditionAccount, "--bound-object-kind=Pod", "--bound-object-name="+pod)

	credentials := t.TempDir()
	for name, text := range map[string]string{"token": token, "ca.crt": readFile(t, kubeFlag(server, "--certificate-authority="))} {
		require.NoError(t, os.WriteFile(filepath.Join(credentials, name), []byte(text), 0o600))
	}
	patchWith := func(token, path, patch string) (int, string) {
		return kubeapi.Patch(t, kubeFlag(server, "--server=")+"/api/v1/nodes/"+path, credentials+"/ca.crt", token, patch)
	}

	t.Run("the token may do nothing else", func(t *testing.T) {
		const unhealthy = `{"status": {"conditions": [{"type": "GPUUnhealthy", "status": "True"}]}}`
		controller.until("the policy to be loaded", func() bool {
			status, _ := patchWith(token, "dra/status?dryRun=All", unhealthy)
			return status == http.StatusForbidden
		})
		unbound := must("create", "token", conditionAccount)
		for _, c := range []struct{ token, path, patch, says string }{
			{token, "dra/status", unhealthy, "only the node that its pod runs on"},
			{token, "dra/status?dryRun=All", `{}`, "only the node that its pod runs on"},
			{unbound, "container/status", unhealthy, "only the node that its pod runs on"},
			{token, "container", `{"spec": {"unschedulable": true}}`, "cannot patch resource"},
			{token, "container/status", `{"metadata": {"labels": {"a": "b"}}}`, "metadata"},
			{token, "container/status", `{"metadata": {"labels": null}}`, "metadata"},
			{token, "container/status", `{"metadata": {"annotations": {"a": "b"}}}`, "metadata"},
			{token, "container/status", `{"metadata": {"finalizers": ["a.example/b"]}}`, "metadata"},
			{token, "container/status", `{"status": {"allocatable": {"cpu": "9"}}}`, "but the condition"},
			{token, "container/status", `{"status": {"addresses": [{"type": "Hostname", "address": "a"}]}}`, "but the condition"},
			{token, "container/status", `{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`, "but the condition"},
			{token, "container/status", `{"status": {"conditions": [{"type": "New", "status": "True"}]}}`, "but the condition"},
			{token, "container/status", `{"status": {"conditions": null}}`, "but the condition"},
		} {
			status, body := patchWith(c.token, c.path, c.patch)
			assert.Equal(t, http.StatusForbidden, status, c.patch)
			assert.Contains(t, body, c.says, c.patch)
		}
		patchWith(token, "container/status", `{"spec": {"unschedulable": true}}`)
		assert.Empty(t, must("get", "node", "container", "--output=jsonpath={.spec.unschedulable}"))
		out, err := kubectl("--token="+token, "get", "node", "container")
		require.Error(t, err)
		assert.Contains(t, out, "Forbidden")
	})

	t.Run("a fatal XID sets it, and a clear lifts it", func(t *testing.T) {
		directory := t.TempDir()
		n := healthyNode(t, "h100x8", keepingIn(directory))
		address, err := url.Parse(kubeFlag(server, "--server="))
		require.NoError(t, err)
		cmd := exec.Command("../../bin/gpuwatch", "node-condition", "container", "--state-directory", directory, "--credentials", credentials)
		cmd.Env = []string{"KUBERNETES_SERVICE_HOST=" + address.Hostname(), "KUBERNETES_SERVICE_PORT=" + address.Port()}
		setter := spawn(t, cmd)
		await := func(want string) {
			t.Helper()
			setter.until(want, func() bool {
				return strings.HasPrefix(must("get", "node", "container",
					`--output=jsonpath={range .status.conditions[?(@.type=="GPUUnhealthy")]}{.status} {.message}{end}`), want)
			})
		}
		await("False")
		n.kernelXID(t, "5d", 79)
		await("True unfit: GPU 3 fatal_xid (reboot_node)")
		require.Zero(t, gpuwatch(t, "h100x8", "", "clear", "3", "--state-directory", directory).status)
		await("False")
		types := strings.Fields(must("get", "node", "container", "--output=jsonpath={.status.conditions[*].type}"))
		assert.ElementsMatch(t, []string{"Ready", "Other", "GPUUnhealthy"}, types)
		setter.stop()
		assert.NotContains(t, setter.log(), "cannot be set")
	})
}
