//go:build deploy

package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	kubeManifests = "../../deploy/kubernetes/"
	kubeTools     = "../../build/tools/kubernetes/bin/"
)

// A kubeObject has the fields that the tests read, of whichever kind.
type kubeObject struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Template struct {
			Metadata struct{ Annotations map[string]string }
			Spec     kubePod
		}
	}
}

type kubePod struct {
	HostPID          bool              `yaml:"hostPID"`
	HostNetwork      bool              `yaml:"hostNetwork"`
	Token            *bool             `yaml:"automountServiceAccountToken"`
	Account          string            `yaml:"serviceAccountName"`
	RuntimeClassName string            `yaml:"runtimeClassName"`
	NodeSelector     map[string]string `yaml:"nodeSelector"`
	PriorityClass    string            `yaml:"priorityClassName"`
	Tolerations      []map[string]string
	Containers       []kubeContainer
	Volumes          []struct {
		Name      string
		HostPath  struct{ Path string } `yaml:"hostPath"`
		ConfigMap struct{ Name string } `yaml:"configMap"`
	}

	annotations map[string]string
	configMaps  map[string]map[string]string
}

type kubeContainer struct {
	Name  string
	Image string
	Args  []string
	Env   []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Liveness  kubeProbe `yaml:"livenessProbe"`
	Readiness kubeProbe `yaml:"readinessProbe"`
	Resources struct{ Requests, Limits map[string]string }
	Security  struct {
		Privileged   bool
		ReadOnlyRoot bool `yaml:"readOnlyRootFilesystem"`
		Capabilities struct{ Add, Drop []string }
		Group        int                   `yaml:"runAsGroup"`
		AppArmor     struct{ Type string } `yaml:"appArmorProfile"`
	} `yaml:"securityContext"`
	Mounts []struct {
		Name     string
		Path     string `yaml:"mountPath"`
		ReadOnly bool   `yaml:"readOnly"`
	} `yaml:"volumeMounts"`
}

type kubeProbe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

func kubeCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	require.FileExists(t, kubeTools+"kubectl", "run make e2e")
	cmd := exec.Command(kubeTools+"kubectl", args...)
	// A home of its own keeps kubectl away from a developer's clusters.
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// kubeRender builds a user's kustomization: one of ours with some components.
func kubeRender(t *testing.T, base string, components ...string) []byte {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(kubeManifests)))
	text := "resources: [" + base + "]\ncomponents:\n"
	for _, name := range components {
		text += "  - components/" + name + "\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(text), 0o600))
	return kubeKustomize(t, dir)
}

func kubeKustomize(t *testing.T, dir string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := kubeCommand(t, "kustomize", dir)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	require.NoError(t, err, complaints.String())
	require.Empty(t, complaints.String())
	return out
}

// kubePodOf returns the pod of the one workload of that kind.
func kubePodOf(t *testing.T, kind string, rendered []byte) kubePod {
	t.Helper()
	var pods []kubePod
	configMaps := map[string]map[string]string{}
	for decoder := yaml.NewDecoder(bytes.NewReader(rendered)); ; {
		var object kubeObject
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		switch object.Kind {
		case kind:
			object.Spec.Template.Spec.annotations = object.Spec.Template.Metadata.Annotations
			pods = append(pods, object.Spec.Template.Spec)
		case "ConfigMap":
			configMaps[object.Metadata.Name] = object.Data
		}
	}
	require.Len(t, pods, 1)
	require.Len(t, pods[0].Containers, 1)
	pods[0].configMaps = configMaps
	return pods[0]
}

// env is the container's environment on the node gpu-node-1, with loopback for the pod's address.
func (p kubePod) env() map[string]string {
	fields := map[string]string{"spec.nodeName": "gpu-node-1", "status.podIP": "127.0.0.1"}
	env := map[string]string{}
	for _, v := range p.Containers[0].Env {
		env[v.Name] = v.Value + fields[v.From.Field.Path]
	}
	return env
}

// hostPaths maps paths in the container to those on the node.
func (p kubePod) hostPaths() map[string]string {
	paths := map[string]string{}
	for _, mount := range p.Containers[0].Mounts {
		for _, volume := range p.Volumes {
			if volume.Name == mount.Name && volume.HostPath.Path != "" {
				paths[mount.Path] = volume.HostPath.Path
			}
		}
	}
	return paths
}

// configs returns the texts that the container's arguments name, from the image or a ConfigMap.
func (p kubePod) configs(t *testing.T) (texts []string) {
	t.Helper()
	mounted := map[string]string{}
	for _, mount := range p.Containers[0].Mounts {
		for _, volume := range p.Volumes {
			if volume.Name == mount.Name {
				for name, text := range p.configMaps[volume.ConfigMap.Name] {
					mounted[mount.Path+"/"+name] = text
				}
			}
		}
	}
	for _, arg := range p.Containers[0].Args {
		if name, ok := strings.CutPrefix(arg, "--config=/etc/otelcol-gpu/"); ok {
			texts = append(texts, readFile(t, "../../deploy/"+name))
			continue
		}
		path := strings.TrimPrefix(arg, "--config=")
		require.Contains(t, mounted, path)
		texts = append(texts, mounted[path])
		delete(mounted, path)
	}
	require.Empty(t, mounted, "mounted but not loaded")
	return texts
}

// kubeDaemon runs one of the tools that make e2e installs, with only this environment.
func kubeDaemon(t *testing.T, env []string, program string, args ...string) *collector {
	t.Helper()
	require.FileExists(t, program, "run make e2e")
	cmd := exec.Command(program, args...)
	cmd.Env = append([]string{}, env...)
	return spawn(t, cmd)
}

// kubeAPIServer starts an API server, and returns kubectl's flags for it.
func kubeAPIServer(t *testing.T) []string {
	t.Helper()
	dir, ports, token := t.TempDir(), sim.FreePorts(t, 3), rand.Text()
	store, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	kubeDaemon(t, nil, kubeTools+"etcd", "--data-dir="+dir+"/etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer).get(store + "/health")

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(dir+"/key", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	require.NoError(t, os.WriteFile(dir+"/tokens", []byte(token+",admin,1,system:masters\n"), 0o600))
	url := "https://127.0.0.1:" + ports[2]
	// Without --allow-privileged, the server also refuses a privileged container.
	server := kubeDaemon(t, nil, kubeTools+"kube-apiserver", "--etcd-servers="+store, "--cert-dir="+dir, "--secure-port="+ports[2],
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24", "--token-auth-file="+dir+"/tokens", "--authorization-mode=RBAC",
		"--service-account-issuer="+url, "--service-account-key-file="+dir+"/key", "--service-account-signing-key-file="+dir+"/key")
	flags := []string{"--server=" + url, "--token=" + token, "--certificate-authority=" + dir + "/apiserver.crt", "--request-timeout=60s"}
	server.until("the API server", func() bool {
		time.Sleep(500 * time.Millisecond)
		return kubeCommand(t, append(flags, "get", "--raw=/readyz")...).Run() == nil
	})
	return flags
}

func kubeApply(t *testing.T, server []string, manifests []byte) (string, error) {
	t.Helper()
	cmd := kubeCommand(t, append(server, "apply", "--server-side", "--validate=strict", "--warnings-as-errors", "--filename=-")...)
	cmd.Stdin = bytes.NewReader(manifests)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestDeployKubernetesAcceptsEveryKustomization(t *testing.T) {
	server := kubeAPIServer(t)
	components, err := os.ReadDir(kubeManifests + "components")
	require.NoError(t, err)
	choices, all := [][]string{nil}, []string{}
	for _, component := range components {
		choices, all = append(choices, []string{component.Name()}), append(all, component.Name())
	}
	bases, err := filepath.Glob(kubeManifests + "*/kustomization.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, bases)
	for _, file := range bases {
		for _, choice := range append(choices, all) {
			out, err := kubeApply(t, server, kubeRender(t, filepath.Base(filepath.Dir(file)), choice...))
			require.NoError(t, err, "%s with %s: %s", file, choice, out)
			assert.Contains(t, out, "daemonset.apps/otelcol-gpu serverside-applied")
		}
	}

	out, err := kubeApply(t, server, bytes.Replace(kubeRender(t, "agent"), []byte("hostPID"), []byte("hostPid"), 1))
	require.Error(t, err, "the server must notice a misspelt field")
	assert.Contains(t, out, "hostPid")
}

func TestDeployKubernetesDaemonSetHasOnlyWhatItNeeds(t *testing.T) {
	for _, base := range []string{"agent", "gateway"} {
		t.Run(base, func(t *testing.T) {
			pod := kubePodOf(t, "DaemonSet", kubeRender(t, base))
			c := pod.Containers[0]
			assert.True(t, pod.HostPID)
			assert.False(t, pod.HostNetwork)
			assert.Equal(t, new(false), pod.Token)
			assert.False(t, c.Security.Privileged)
			assert.True(t, c.Security.ReadOnlyRoot)
			assert.Equal(t, []string{"ALL"}, c.Security.Capabilities.Drop)
			assert.Equal(t, []string{"SYSLOG"}, c.Security.Capabilities.Add)
			assert.NotZero(t, c.Security.Group)
			assert.Empty(t, c.Security.AppArmor.Type)

			for _, mount := range c.Mounts {
				assert.Equal(t, mount.Path != state.SystemDirectory, mount.ReadOnly, mount.Path)
			}
			paths := map[string]string{
				"/run/otelcol-gpu": "/run/otelcol-gpu", "/var/run/nvidia-container-devices/all": "/dev/null",
				state.SystemDirectory: state.SystemDirectory,
			}
			for _, path := range []string{
				"/proc", "/sys/bus/pci/devices", "/sys/class", "/sys/devices", "/etc/passwd",
				"/var/log/containers", "/var/log/pods", "/var/lib/kubelet/pod-resources",
				"/var/lib/kubelet/device-plugins", "/var/lib/kubelet/plugins/gpu.nvidia.com",
			} {
				paths["/host"+path] = path
			}
			assert.Equal(t, paths, pod.hostPaths())

			assert.Equal(t, map[string]string{"nvidia.com/gpu.deploy.client": "true"}, pod.NodeSelector)
			assert.Equal(t, "nvidia", pod.RuntimeClassName)
			assert.Equal(t, "system-node-critical", pod.PriorityClass)
			assert.Equal(t, []map[string]string{{"operator": "Exists"}}, pod.Tolerations)
			assert.Subset(t, pod.env(), map[string]string{"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_DRIVER_CAPABILITIES": "utility"})
			assert.NotContains(t, pod.env(), "NVIDIA_MIG_MONITOR_DEVICES", "the runtime would refuse the container")
			assert.NotContains(t, strings.Join(pod.configs(t), "\n"), "library_path")

			version, err := exec.Command(binary, "--version").Output()
			require.NoError(t, err)
			assert.Equal(t, "otelcol-gpu:"+strings.TrimSpace(strings.TrimPrefix(string(version), "otelcol-gpu version ")), c.Image)
		})
	}
}

func TestDeployKubernetesLimitsAndProbesFitTheConfig(t *testing.T) {
	mebibytes := func(text string) int {
		var n int
		var unit string
		_, err := fmt.Sscanf(text, "%d%s", &n, &unit)
		require.NoError(t, err, text)
		return n * map[string]int{"Mi": 1, "MiB": 1, "Gi": 1024}[unit]
	}
	rendered := kubeRender(t, "gateway")
	for _, kind := range []string{"DaemonSet", "StatefulSet"} {
		pod := kubePodOf(t, kind, rendered)
		var config struct {
			Processors struct {
				Limiter struct {
					Limit int `yaml:"limit_mib"`
					Spike int `yaml:"spike_limit_mib"`
				} `yaml:"memory_limiter"`
			}
			Extensions struct {
				Health struct{ Endpoint string } `yaml:"health_check"`
			}
		}
		for _, text := range pod.configs(t) {
			require.NoError(t, yaml.Unmarshal([]byte(text), &config))
		}
		c, limiter := pod.Containers[0], config.Processors.Limiter
		for _, resources := range []map[string]string{c.Resources.Requests, c.Resources.Limits} {
			assert.Len(t, resources, 2, "no GPU is claimed")
			assert.Contains(t, resources, "cpu")
			assert.Contains(t, resources, "memory")
		}
		assert.LessOrEqual(t, limiter.Limit, mebibytes(c.Resources.Limits["memory"])*8/10)
		assert.Less(t, mebibytes(pod.env()["GOMEMLIMIT"]), limiter.Limit-limiter.Spike, "Go collects garbage before data is refused")

		ports := map[string]string{}
		for _, port := range c.Ports {
			ports[port.Name] = strconv.Itoa(port.Number)
		}
		for _, probe := range []kubeProbe{c.Liveness, c.Readiness} {
			assert.Equal(t, "/", probe.Get.Path)
			assert.Equal(t, "[${env:POD_IP}]:${env:OTELCOL_GPU_HEALTH_PORT:-"+ports[probe.Get.Port]+"}", config.Extensions.Health.Endpoint)
		}
	}
}

func TestDeployKubernetesDCGMPortsFitTheConfig(t *testing.T) {
	pod := kubePodOf(t, "DaemonSet", kubeRender(t, "agent", "dcgm-compat"))
	assert.Equal(t, map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9400"}, pod.annotations)
	ports := map[string]int{}
	for _, port := range pod.Containers[0].Ports {
		ports[port.Name] = port.Number
	}
	assert.Equal(t, map[string]int{"metrics": 9400, "health": 13133}, ports)
	configs := pod.configs(t)
	require.Len(t, configs, 2)
	assert.Contains(t, configs[1], "[${env:POD_IP}]:${env:OTELCOL_GPU_PROMETHEUS_PORT:-9400}")
	assert.Contains(t, configs[1], "[${env:POD_IP}]:${env:OTELCOL_GPU_HEALTH_PORT:-13133}")
}

func TestDeployKubernetesComponents(t *testing.T) {
	pod := kubePodOf(t, "DaemonSet", kubeRender(t, "gateway", "process-details", "mig-monitor", "older-operator", "flexai", "nri"))
	c := pod.Containers[0]
	assert.ElementsMatch(t, []string{"SYSLOG", "SYS_PTRACE", "DAC_READ_SEARCH", "SYS_ADMIN"}, c.Security.Capabilities.Add)
	assert.Equal(t, "Unconfined", c.Security.AppArmor.Type)
	assert.Equal(t, "all", pod.env()["NVIDIA_MIG_MONITOR_DEVICES"])
	assert.Contains(t, nvml.Vendor{}.ReadingRemedy(device.Forbidden), "add-on mig-monitor")
	assert.Equal(t, "management.nvidia.com/gpu=all", pod.annotations["nvidia.cdi.k8s.io/container."+c.Name])
	assert.Equal(t, map[string]string{"nvidia.com/gpu.deploy.dcgm-exporter": "true"}, pod.NodeSelector)
	assert.Equal(t, "/etc/xpu", pod.hostPaths()["/host/etc/xpu"])
}

func TestDeployKubernetesDocsRunTheImageTheyPush(t *testing.T) {
	dir, page := t.TempDir(), readFile(t, "../../docs/kubernetes.md")
	require.NoError(t, os.CopyFS(filepath.Join(dir, "otelcol-gpu/deploy/kubernetes"), os.DirFS(kubeManifests)))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(codeBlock(t, page, "yaml")), 0o600))
	image := kubePodOf(t, "DaemonSet", kubeKustomize(t, dir)).Containers[0].Image
	assert.Equal(t, "docker build -t "+image+" otelcol-gpu\ndocker push "+image+"\n", codeBlock(t, page, "sh"))
}
