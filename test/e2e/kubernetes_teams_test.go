//go:build deploy

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// kubeMetadata is that of a pod or a namespace.
type kubeMetadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace,omitempty"`
	UID         string            `json:"uid,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// A kubeMockAPI is an API server whose objects never change. It refuses the resources that it does not have.
type kubeMockAPI struct {
	*httptest.Server
	objects map[string][]kubeMetadata

	mu sync.Mutex
	// requests counts by verb and resource, as in "list pods".
	requests map[string]int
}

func newKubeMockAPI(t *testing.T, objects map[string][]kubeMetadata) *kubeMockAPI {
	t.Helper()
	api := &kubeMockAPI{objects: objects, requests: map[string]int{}}
	api.Server = httptest.NewTLSServer(api)
	t.Cleanup(api.Close)
	return api
}

func (api *kubeMockAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource, query := strings.TrimPrefix(r.URL.Path, "/api/v1/"), r.URL.Query()
	objects, allowed := api.objects[resource]
	w.Header().Set("Content-Type", "application/json")
	switch {
	case query.Has("sendInitialEvents"):
		w.WriteHeader(http.StatusUnprocessableEntity) // As a server that cannot stream a list. The client then asks for one.
	case !allowed || r.Method != http.MethodGet:
		api.count(r.Method + " " + resource)
		w.WriteHeader(http.StatusForbidden)
	case query.Has("watch"):
		api.count("watch " + resource)
		_ = http.NewResponseController(w).Flush() // The gateway may have ended.
		<-r.Context().Done()
	default:
		api.count("list " + resource)
		list, items := map[string]any{"kind": "PodList", "apiVersion": "v1"}, []any{}
		if resource == "namespaces" {
			list = map[string]any{"kind": "PartialObjectMetadataList", "apiVersion": "meta.k8s.io/v1"}
		}
		for _, metadata := range objects {
			item := map[string]any{"metadata": metadata}
			if metadata.Namespace == "otelcol-gpu" {
				item["status"] = map[string]string{"podIP": "127.0.0.1"} // This is where the agent's connections come from.
			}
			items = append(items, item)
		}
		list["metadata"], list["items"] = map[string]string{"resourceVersion": "1"}, items
		_ = json.NewEncoder(w).Encode(list) // The gateway may have ended.
	}
}

func (api *kubeMockAPI) count(request string) {
	api.mu.Lock()
	defer api.mu.Unlock()
	api.requests[request]++
}

func (api *kubeMockAPI) counts() map[string]int {
	api.mu.Lock()
	defer api.mu.Unlock()
	return maps.Clone(api.requests)
}

// gateway returns the URL of a gateway in this cluster and a way to run it, always on the same volume.
func (api *kubeMockAPI) gateway(t *testing.T, backendURL string, env ...string) (url string, run func(args ...string) *collector) {
	t.Helper()
	pod, dir, ports := kubePodOf(t, "StatefulSet", kubeRender(t, "gateway")), t.TempDir(), sim.FreePorts(t, 3)
	configs := pod.configs(t)
	require.Len(t, configs, 1)
	for _, mount := range pod.Containers[0].Mounts {
		if !mount.ReadOnly {
			configs[0] = strings.ReplaceAll(configs[0], mount.Path, dir)
		}
	}
	require.Equal(t, 2, strings.Count(configs[0], "directory: "+dir), "the queue and its compaction are on the volume")
	require.NoError(t, os.WriteFile(dir+"/gateway.yaml", []byte(configs[0]), 0o600))
	host, port, err := net.SplitHostPort(api.Listener.Addr().String())
	require.NoError(t, err)
	env = append(env,
		"POD_IP="+pod.env()["POD_IP"], "BACKEND_OTLP_ENDPOINT="+backendURL, "KUBERNETES_SERVICE_HOST="+host, "KUBERNETES_SERVICE_PORT="+port,
		"GATEWAY_OTLP_PORT="+ports[0], "OTELCOL_GPU_HEALTH_PORT="+ports[1], "OTELCOL_GPU_TELEMETRY_PORT="+ports[2],
	)
	// Only a pod has a service account's token.
	require.NoError(t, os.WriteFile(dir+"/no-token.yaml", []byte("processors: {k8s_attributes: {auth_type: none}}"), 0o600))
	flags := []string{"--config=" + dir + "/gateway.yaml", "--config=" + dir + "/no-token.yaml"}
	return "http://127.0.0.1:" + ports[0], func(args ...string) *collector {
		c := kubeDaemon(t, env, kubeGatewayBinary, slices.Concat(flags, args)...)
		c.healthURL, c.telemetryURL = "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]+"/metrics"
		return c
	}
}

// kubeGatewayRights returns what the manifests allow the gateway's pod, as in "list pods".
func kubeGatewayRights(t *testing.T) (rights []string) {
	t.Helper()
	type reference struct{ Kind, Name, Namespace string }
	var account reference
	roles, bound := map[string][]string{}, map[reference][]string{}
	for decoder := yaml.NewDecoder(bytes.NewReader(kubeRender(t, "gateway"))); ; {
		var object struct {
			Kind     string
			Metadata reference
			Rules    []struct{ Resources, Verbs []string }
			Role     reference `yaml:"roleRef"`
			Subjects []reference
			Spec     struct{ Template struct{ Spec kubePod } }
		}
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		if pod := object.Spec.Template.Spec; object.Kind == "StatefulSet" {
			require.Nil(t, pod.Token, "the token is mounted by default")
			account = reference{"ServiceAccount", pod.Account, object.Metadata.Namespace}
		}
		for _, subject := range object.Subjects {
			bound[subject] = append(bound[subject], object.Role.Name)
		}
		for _, rule := range object.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					roles[object.Metadata.Name] = append(roles[object.Metadata.Name], verb+" "+resource)
				}
			}
		}
	}
	for _, role := range bound[account] {
		rights = append(rights, roles[role]...)
	}
	return rights
}

func teamPodUID(pid int) string { return fmt.Sprintf("6f1c2b3a-0000-4000-8000-%012d", pid) }

// writeTeamPod puts a process of the simulated node in a pod, and in the cgroups below its container.
func writeTeamPod(t *testing.T, a *kubeAgent, pid int, namespace, pod, below string) {
	t.Helper()
	id := strings.Repeat(fmt.Sprint(pid), 16)
	a.write(t, fmt.Sprintf("/proc/%d/cgroup", pid), "0::/kubepods/pod"+teamPodUID(pid)+"/"+id+below+"\n")
	a.write(t, "/var/log/containers/"+pod+"_"+namespace+"_main-"+id+".log", "")
}

func TestDeployKubernetesGatewayGivesEachPodItsTeam(t *testing.T) {
	team := func(name string) map[string]string { return map[string]string{"team": name} }
	api := newKubeMockAPI(t, map[string][]kubeMetadata{
		"namespaces": {{Name: "ml", Labels: team("vision")}, {Name: "shared"}, {Name: "otelcol-gpu", Labels: team("platform")}},
		"pods": {
			{Namespace: "otelcol-gpu", Name: "otelcol-gpu-x7k2p", UID: teamPodUID(1), Labels: team("platform")},
			{Namespace: "ml", Name: "plain", UID: teamPodUID(4101)},
			{Namespace: "ml", Name: "claims-another", UID: teamPodUID(4102), Labels: team("speech")},
			{Namespace: "ml", Name: "opts-out", UID: teamPodUID(4103), Annotations: map[string]string{"opentelemetry.io/k8s-processor/ignore": "true"}},
			{Namespace: "shared", Name: "jaeger-agent", UID: teamPodUID(4104), Labels: team("speech")},
			{Namespace: "shared", Name: "plain", UID: teamPodUID(4105)},
			{Namespace: "shared", Name: "made-again", UID: teamPodUID(2), Labels: team("search")},
			{Namespace: "ml", Name: "slurmd", UID: teamPodUID(4107), Labels: team("hpc")},
		},
	})
	s := newSink(t)
	url, run := api.gateway(t, s.httpURL)
	gateway, a := run(), newKubeAgent(t, "gateway", url)
	want := map[string]string{
		"": "", "unattributed": "", "ollama.service": "", "42": "",
		"ml/plain/main": "vision", "ml/claims-another/main": "vision", "ml/opts-out/main": "vision",
		"shared/jaeger-agent/main": "speech", "shared/plain/main": "", "shared/made-again/main": "",
	}
	for i, name := range []string{"ml/plain", "ml/claims-another", "ml/opts-out", "shared/jaeger-agent", "shared/plain", "shared/made-again"} {
		namespace, pod, _ := strings.Cut(name, "/")
		writeTeamPod(t, a, 4101+i, namespace, pod, "")
	}
	writeTeamPod(t, a, 4107, "ml", "slurmd", "/system.slice/slurmstepd.scope/job_42/step_0")
	a.write(t, "/proc/4108/cgroup", "0::/system.slice/ollama.service\n")
	// The pod that has GPU 7 alone is named on that device's points, and not on its resource.
	a.machine.Overlay("[process 4102-4108 on 7]\nremove = true")
	gateway.until("both pipelines to have the pods", func() bool { return api.counts()["watch pods"] == 2 })
	gateway.get(gateway.healthURL)
	a.start(t, kubeQuickly, "receivers: {nvidia_gpu: {devices: {pod_labels: true}}}")

	const id = "nvidia.gpu.workload.id"
	batch := gateway.batchWith(s, "a bill", func(p point) bool { return p.name == "nvidia.gpu.workload.energy" && p.value > 0 })
	got, metrics := map[string]string{}, map[string]bool{}
	for _, p := range batch {
		require.Equal(t, want[p.resource[id]], p.attributes["team"], p.series())
		require.Equal(t, p.attributes["team"], p.resource["team"], p.series())
		require.NotContains(t, p.resource, "k8s.namespace.label.team")
		got[p.resource[id]] = p.attributes["team"]
		if p.attributes["k8s.pod.name"] == "plain" || p.resource["process.pid"] == "4101" {
			metrics[p.name] = true
		}
	}
	assert.Equal(t, want, got)
	assert.Subset(t, slices.Collect(maps.Keys(metrics)), []string{"hw.power", "nvidia.gpu.workload.gpu.time", "nvidia.gpu.process.memory.usage"})

	a.machine.Overlay("[process 4101-4108 on 0-7]\nremove = true\n[gpu 3]\nxid.a = 79")
	for workload, name := range want {
		event, attributes := "nvidia.gpu.workload.end", map[string]string{id: workload}
		if workload == "unattributed" {
			continue
		} else if workload == "" {
			event, attributes = "nvidia.gpu.xid", nil
		}
		found := gateway.recordWith(s, event, attributes)
		assert.Equal(t, name, found.attributes["team"], workload)
		assert.Equal(t, name, found.resource["team"], workload)
	}
	assert.ElementsMatch(t, kubeGatewayRights(t), slices.Collect(maps.Keys(api.counts())), "it has the rights that it uses, and no more")
}

func TestDeployKubernetesGatewayTakesAnotherLabelAndGoesOnWhenRefused(t *testing.T) {
	labels := map[string]string{"team": "vision", "example.com/cost-center": "4711"}
	api, s := newKubeMockAPI(t, map[string][]kubeMetadata{"namespaces": {{Name: "ml", Labels: labels}}}), newSink(t)
	url, run := api.gateway(t, s.httpURL, "TEAM_LABEL=example.com/cost-center")
	gateway, a := run(), newKubeAgent(t, "gateway", url)
	writeTeamPod(t, a, 4101, "ml", "train-0", "")
	gateway.until("the pods to be refused", func() bool { return api.counts()["GET pods"] >= 2 })
	gateway.get(gateway.healthURL)
	a.start(t, kubeQuickly)
	gateway.batchWith(s, "the GPUs", named("hw.power"))
	gateway.batchWith(s, "the namespace's team", func(p point) bool { return p.attributes["team"] == "4711" })
}

// A point whose team is missing or has changed is in another series, with all of the workload's total.
func TestDeployTeamsQueryBillsEachPodOnce(t *testing.T) {
	text := "evaluation_interval: 1h\ntests:\n  - interval: 1h\n    input_series:\n"
	for _, series := range []struct{ pod, team, hours string }{
		{"steady", "vision", "0+3600x48"},
		{"gateway-restarts", "speech", "0+3600x29 _ 111600+3600x17"},
		{"gateway-restarts", "", "_x30 108000"},
		{"relabelled", "search", "_x30 0+3600x8"},
		{"relabelled", "vision", "_x39 32400 36000"},
		{"no-team", "", "_x40 0+3600x3"},
	} {
		labels := fmt.Sprintf(`host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", nvidia_gpu_workload_since="1", `+
			`nvidia_gpu_workload_id=%q, team=%q`, series.pod, series.team)
		text += fmt.Sprintf("      - {series: '%s{%s}', values: %s}\n", gpuSeconds, strings.TrimSuffix(labels, `, team=""`), series.hours)
	}
	text += fmt.Sprintf(`    promql_expr_test:
      - eval_time: 48h
        expr: %q
        exp_samples:
          - {labels: '{team="vision"}', value: 24}
          - {labels: '{team="speech"}', value: 24}
          - {labels: '{team="search"}', value: 10}
          - {labels: '{}', value: 3}
`, codeBlock(t, readFile(t, "../../docs/teams.md"), "promql"))
	file := filepath.Join(t.TempDir(), "teams_test.yml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	out, err := exec.Command("../../build/tools/promtool", "test", "rules", file).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestDeployKubernetesDocsTurnTeamsOff(t *testing.T) {
	dir, page := t.TempDir(), readFile(t, "../../docs/teams.md")
	additions := codeBlock(t, page, "yaml")
	_, rest, _ := strings.Cut(page, additions)
	require.NoError(t, os.CopyFS(dir, os.DirFS(kubeManifests)))
	require.NoError(t, os.WriteFile(dir+"/kustomization.yaml", []byte("resources: [gateway]\n"+additions), 0o600))
	require.NoError(t, os.WriteFile(dir+"/no-teams.yaml", []byte(codeBlock(t, rest, "yaml")), 0o600))
	rendered := kubeKustomize(t, dir)
	assert.NotContains(t, string(rendered), "ClusterRoleBinding")
	configs := kubePodOf(t, "StatefulSet", rendered).configs(t)
	require.Len(t, configs, 2)

	api, s := newKubeMockAPI(t, nil), newSink(t)
	url, run := api.gateway(t, s.httpURL)
	gateway := run("--config=" + dir + "/no-teams.yaml")
	gateway.get(gateway.healthURL)
	newKubeAgent(t, "gateway", url).start(t, kubeQuickly)
	gateway.batchWith(s, "the GPUs", named("hw.power"))
	assert.Empty(t, api.counts())
}
