package allocation

import (
	"encoding/base64"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation/kubelettest"
)

func newKAINode(t *testing.T, tenants ...testPod) *kubeNode {
	t.Helper()
	n := newKubeNode(t, withPlaceholders(tenants...)...)
	n.ServePods()
	return n
}

// withPlaceholders reserves GPU 0 for the group a, and GPU 1 for b.
func withPlaceholders(tenants ...testPod) []testPod {
	return append(tenants, kubelettest.Placeholder("a", podGPU(0)), kubelettest.Placeholder("b", podGPU(1)))
}

func TestKAIsTenantHasItsShareAndThePlaceholderNothing(t *testing.T) {
	const quarter = "0.25, kai 2000 MiB"
	tenant := func(annotations ...string) testPod {
		p := kubelettest.Tenant("p", "a", "")
		p.Annotations, p.Sidecars, p.InitContainers = map[string]string{}, []string{"proxy"}, []string{"fetch"}
		for i := 0; i < len(annotations); i += 2 {
			p.Annotations[annotations[i]] = annotations[i+1]
		}
		return p
	}
	for name, c := range map[string]struct {
		pod  testPod
		want holders
	}{
		"a fraction":          {tenant(kaiFraction, "0.25"), holders{"p": quarter}},
		"memory":              {tenant(kaiMemory, "2000"), holders{"p": quarter}},
		"a named container":   {tenant(kaiFraction, "0.25", kaiContainer, "proxy"), holders{"p/proxy": quarter}},
		"an init container":   {tenant(kaiFraction, "0.25", kaiContainer, "fetch"), holders{"p/fetch": quarter}},
		"no such container":   {tenant(kaiFraction, "0.25", kaiContainer, "other"), holders{"p": quarter}},
		"a garbled fraction":  {tenant(kaiFraction, "NaN"), holders{"p": "whole"}},
		"a negative fraction": {tenant(kaiFraction, "-1"), holders{"p": "whole"}},
		"no tenant":           {testPod{Name: "p"}, holders{}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newKAINode(t, c.pod)
			assert.Equal(t, c.want, n.holders(0))
			assert.Empty(t, n.holders(1))
			assert.Empty(t, n.warnings.All())
			assert.NotContains(t, fmt.Sprint(*n.records.kai.firstSeen["uid-p"]), kubelettest.Secret)
		})
	}
}

func TestKAIsTenantCanHaveAShareOfSeveralGPUs(t *testing.T) {
	pod := kubelettest.Tenant("p", "", "0.5")
	pod.Labels = map[string]string{"runai-gpu-group/a": "a", "runai-gpu-group/b": "b"}
	n := newKAINode(t, pod)
	for gpu := range 2 {
		assert.Equal(t, holders{"p": "0.5, kai 4000 MiB"}, n.holders(gpu))
	}
}

func TestTenantCannotChangeItsShareOrPoseAsAPlaceholder(t *testing.T) {
	poser := kubelettest.Placeholder("c", podGPU(2))
	poser.Namespace = "ml"
	n := newKAINode(t, kubelettest.Tenant("p", "a", "0.5"), poser)
	assert.Equal(t, holders{"gpu-reservation-c": "whole"}, n.holders(2))

	n.Run(withPlaceholders(kubelettest.Tenant("p", "b", "0.01"), testPod{Name: "new"})...)
	assert.Equal(t, holders{"p": "0.5, kai 4000 MiB"}, n.holders(0))
	assert.EqualValues(t, 2, n.PodLists.Load())
}

func TestPodsAreListedOnlyWhenTheyMayHaveChanged(t *testing.T) {
	n := newKAINode(t, kubelettest.Tenant("p", "a", "0.5"))
	require.NoError(t, os.Chtimes(n.Path("var/log/pods"), n.now, n.now))
	for range 3 {
		require.Len(t, n.holders(0), 1)
	}
	assert.EqualValues(t, 1, n.PodLists.Load())

	sameName := kubelettest.Tenant("p", "b", "0.25")
	sameName.UID = "another"
	n.Run(withPlaceholders(sameName)...)
	assert.Empty(t, n.holders(0))
	assert.Equal(t, holders{"p": "0.25, kai 2000 MiB"}, n.holders(1))
	assert.EqualValues(t, 2, n.PodLists.Load())

	n.now = n.now.Add(time.Minute)
	n.answer()
	assert.EqualValues(t, 3, n.PodLists.Load())
}

func TestWithoutThePodsAPITenantsAreLeftToTheirProcesses(t *testing.T) {
	n := newKubeNode(t, withPlaceholders(kubelettest.Tenant("p", "a", "0.5"))...)
	assert.Empty(t, n.holders(0))
	assert.Equal(t, NotListed, n.standing("p"))
	assert.Equal(t, 1, n.warnings.Len())
}

func TestTenantsKeepTheirSharesWhenThePodsAPIGoesAway(t *testing.T) {
	n := newKAINode(t, kubelettest.Tenant("p", "a", "0.5"))
	require.Equal(t, HasDevices, n.standing("p"))
	require.NoError(t, os.Remove(n.Path(kubelettest.PodsSocket)))
	n.now = n.now.Add(podsListLife)
	assert.Equal(t, Unresolved, n.standing("p"))
}

func TestPodsAPIIsNotAskedWithoutAPlaceholder(t *testing.T) {
	n := newKubeNode(t, testPod{Name: "p", IDs: []string{podGPU(0)}})
	n.ServePods()
	assert.Len(t, n.holders(0), 1)
	assert.Zero(t, n.PodLists.Load())
}

// marshalledPod is from Pod.Marshal of k8s.io/api v0.37.2. It has the secret hunter2 in an annotation and in a variable.
const marshalledPod = `
CmkKBXRyYWluEgAaAm1sIgAqCXVpZC10cmFpbjIAOABCAFoUCg9ydW5haS1ncHUtZ3JvdXASAWFaCQoEdGVhbRIBeGIUCgxncHUtZnJhY3Rpb2
4SBDAuMjViEAoFdG9rZW4SB2h1bnRlcjISsQESVAoEbWFpbhIAKgA6EAoFVE9LRU4SB2h1bnRlcjI6JAoLR1BVX1BPUlRJT04SABoTGhEKAgoA
EgtHUFVfUE9SVElPTkIAagByAIABAIgBAJABAKIBABIdCgVwcm94eRIAKgBCAGoAcgCAAQCIAQCQAQCiAQAaADIAQgBKAFIAWABgAGgAggEAig
EAmgEAogEdCgVmZXRjaBIAKgBCAGoAcgCAAQCIAQCQAQCiAQDCAQAaHAoJU3VjY2VlZGVkGgAiACoAMgBKAFoAcgCIAQA=`

func decodeMarshalledPod(tb testing.TB) []byte {
	tb.Helper()
	encoded, err := base64.StdEncoding.DecodeString(marshalledPod)
	require.NoError(tb, err)
	return encoded
}

func TestOnlyKAIsPartOfAPodIsDecoded(t *testing.T) {
	encoded := decodeMarshalledPod(t)
	assert.Equal(t, &podObject{
		name: "train", namespace: "ml", uid: "uid-train",
		labels: map[string]string{"runai-gpu-group": "a"}, annotations: map[string]string{"gpu-fraction": "0.25"},
		containers: []string{"main", "proxy"}, initContainers: []string{"fetch"}, hasKAIVariable: true, ended: true,
	}, parsePod(encoded))
	assert.Nil(t, parsePod(encoded[:len(encoded)-1]))
}

func FuzzParsePod(f *testing.F) {
	f.Add(decodeMarshalledPod(f))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if object := parsePod(encoded); object != nil {
			require.NotEmpty(t, object.uid)
			requireSanePortion(t, newKAIPod(object).portion)
		}
	})
}
