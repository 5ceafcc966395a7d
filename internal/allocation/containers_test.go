//go:build unix

package allocation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

const (
	namedID        = "3f1c9a7e5b2d4c6f8a0e1b3d5f7a9c2e4b6d8f0a1c3e5a7b9d2f4c6e8a0b1d3f"
	dockerRecord   = `{"ID":"` + namedID + `","Config":{"Env":["TOKEN=hunter2"]},"Name":"/web"}`
	podmanList     = `[{"id":"0a","names":["other"]},{"id":"` + namedID + `","names":["web","alias"],"metadata":"{}"}]`
	dockerFile     = "docker/containers/" + namedID + "/config.v2.json"
	podmanFile     = "containers/storage/overlay-containers/containers.json"
	trainsData     = "home/train/.local/share/"
	rootfulCgroup  = "/machine.slice/libpod-" + namedID + ".scope/container"
	trainsManager  = "/user.slice/user-1000.slice/user@1000.service"
	rootlessCgroup = trainsManager + "/user.slice/libpod-" + namedID + ".scope/container"
)

// namingHost resolves the processes of a tree as a collection does.
type namingHost struct {
	*proctest.Tree
	host      *proc.Host
	resolver  *Resolver
	logs      *observer.ObservedLogs
	processes []*Process
}

func newNamingHost(tb testing.TB) *namingHost {
	tb.Helper()
	tree := proctest.New(tb)
	core, logs := observer.New(zap.WarnLevel)
	root := proc.Root(tree.Root)
	return &namingHost{Tree: tree, host: proc.NewHost(root, false, zap.NewNop()), resolver: NewResolver(root, zap.New(core)), logs: logs}
}

// start adds a process on a GPU, and returns it after a collection.
func (h *namingHost) start(task proctest.Task) *Process {
	h.Run(task)
	p := &Process{Process: proc.Process{PID: task.PID}}
	h.processes = append(h.processes, p)
	h.host.Refresh(h.T.Context(), []*proc.Process{&p.Process})
	h.resolver.Resolve(h.T.Context(), h.processes)
	return p
}

func TestContainersAreNamedFromTheirEnginesFiles(t *testing.T) {
	for file, c := range map[string]struct{ content, cgroup, user string }{
		"var/lib/" + dockerFile: {dockerRecord, "/system.slice/docker-" + namedID + ".scope", ""},
		"var/lib/" + podmanFile: {podmanList, rootfulCgroup, ""},
		"var/lib/containers/storage/zfs-containers/volatile-containers.json": {
			podmanList, "/system.slice/vllm.service/libpod-payload-" + namedID, "",
		},
		"var/lib/nerdctl/1935db59/etchosts/default/" + namedID + "/meta.json": {
			`{"ID":"` + namedID + `","Name":"web"}`, "/system.slice/nerdctl-" + namedID + ".scope", "",
		},
		trainsData + dockerFile: {dockerRecord, rootlessCgroup, "train"},
		trainsData + podmanFile: {podmanList, rootlessCgroup, "train"},
	} {
		h := newNamingHost(t)
		h.Write(file, c.content)
		p := h.start(proctest.Task{PID: 7, UID: 100999, Cgroup: c.cgroup})
		want := device.WorkloadIdentity{Kind: device.WorkloadContainer, ID: namedID, ContainerID: namedID, ContainerName: "web", User: c.user}
		assert.Equal(t, want, p.Workload, file)
		assert.Equal(t, Final, p.Naming, file)
		assert.Empty(t, h.logs.All(), file)
	}
}

func TestDockersDataRootIsFollowedAndANameIsReadOnce(t *testing.T) {
	h := newNamingHost(t)
	h.Write("etc/docker/daemon.json", `{"data-root": "/raid/docker"}`)
	h.Write("raid/"+dockerFile, dockerRecord)
	assert.Equal(t, "web", h.start(proctest.Task{PID: 7, Cgroup: rootfulCgroup}).Workload.ContainerName)
	h.Remove("raid/" + dockerFile)
	assert.Empty(t, h.start(proctest.Task{PID: 8, Cgroup: rootlessCgroup}).Workload.ContainerName, "a user's copy of the id")
	assert.Equal(t, "web", h.start(proctest.Task{PID: 9, Cgroup: rootfulCgroup}).Workload.ContainerName)

	h.processes = nil
	h.start(proctest.Task{PID: 10, Cgroup: fmt.Sprintf("/docker/%064x", 10)})
	assert.Len(t, h.resolver.containers.names, 1, "containers that have gone are forgotten")
}

func TestContainerIsNamedByItsServiceWhereItsEnginesFilesCannotBeRead(t *testing.T) {
	for _, c := range []struct{ cgroup, monitor, want string }{
		{"/system.slice/vllm.service/libpod-payload-" + namedID, "/system.slice/vllm.service/runtime", "vllm.service"},
		{trainsManager + "/app.slice/vllm.service/libpod-payload-" + namedID, "/", "vllm.service"},
		{rootfulCgroup, "/system.slice/vllm.service", "vllm.service"},
		{rootlessCgroup, trainsManager + "/app.slice/vllm.service", "vllm.service"},
		{rootfulCgroup, "/machine.slice/libpod-conmon-" + namedID + ".scope", ""},
		{rootfulCgroup, "/system.slice/podman.service", ""},
		{"/system.slice/containerd.service/system.slice:docker:" + namedID, "/", ""},
	} {
		h := newNamingHost(t)
		h.Run(proctest.Task{PID: 5, Name: "conmon", Cgroup: c.monitor})
		h.Run(proctest.Task{PID: 6, Parent: 5, Name: "conmon", Cgroup: c.cgroup + "/other.service"})
		w := h.start(proctest.Task{PID: 7, Parent: 6, Cgroup: c.cgroup}).Workload
		assert.Equal(t, c.want, w.ContainerName, c)
		assert.Equal(t, namedID, w.ID, c)
	}
}

func TestUsersFileGivesNoNameUnlessItIsAPlainListOfTheirs(t *testing.T) {
	const file = trainsData + podmanFile
	for name, c := range map[string]struct {
		prepare  func(h *namingHost)
		warnings int
	}{
		"link":      {func(h *namingHost) { h.Symlink(file, h.Root+"/var/lib/"+podmanFile) }, 0},
		"link up":   {func(h *namingHost) { h.Symlink("home/train/.local/share", "../../../var/lib") }, 0},
		"pipe":      {func(h *namingHost) { h.Block(file) }, 0},
		"formula":   {func(h *namingHost) { h.Write(file, strings.Replace(podmanList, "web", `=1+1\u001b`, 1)) }, 0},
		"too large": {func(h *namingHost) { h.Write(file, podmanList+strings.Repeat(" ", maxEngineFile)) }, 1},
		"garbled":   {func(h *namingHost) { h.Write(file, `[{"id": hunter2`) }, 1},
	} {
		h := newNamingHost(t)
		h.Write("var/lib/"+podmanFile, podmanList)
		c.prepare(h)
		p := h.start(proctest.Task{PID: 7, Cgroup: rootlessCgroup})
		h.start(proctest.Task{PID: 8, Cgroup: fmt.Sprintf("%s/%064x", trainsManager, 8)})
		assert.Equal(t, device.WorkloadIdentity{Kind: device.WorkloadContainer, ID: namedID, ContainerID: namedID, User: "train"}, p.Workload, name)
		assert.Equal(t, Final, p.Naming, name)
		assert.Len(t, h.logs.All(), c.warnings, name)
		assert.NotContains(t, fmt.Sprint(h.logs.All()), "hunter2", name)
	}
}

func TestContainerGetsItsNameWhenABlockedReadReturns(t *testing.T) {
	h := newNamingHost(t)
	h.Write("var/lib/"+dockerFile, dockerRecord)
	release := h.Block("etc/docker/daemon.json")
	p := h.start(proctest.Task{PID: 7, Cgroup: rootfulCgroup})
	assert.Equal(t, device.WorkloadIdentity{Kind: device.WorkloadContainer, ID: namedID, ContainerID: namedID}, p.Workload)
	assert.Equal(t, Pending, p.Naming)

	release()
	h.resolver.Wait(t.Context())
	h.resolver.Resolve(t.Context(), h.processes)
	assert.Equal(t, "web", p.Workload.ContainerName)
	assert.Equal(t, Final, p.Naming)
	assert.Len(t, h.logs.All(), 1)
}

func FuzzParseEngineFiles(f *testing.F) {
	f.Add([]byte(dockerRecord))
	f.Add([]byte(podmanList))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, parse := range []func([]byte, string) (string, error){parseContainerRecord, parseContainerList} {
			name, err := parse(content, namedID)
			require.Regexp(t, `^(\w[\w.-]{0,255})?$`, name)
			require.True(t, err == nil || name == "")
		}
	})
}

// BenchmarkResolveContainers is a collection's cost for 64 containers whose names are known.
func BenchmarkResolveContainers(b *testing.B) {
	h := newNamingHost(b)
	for pid := 2; pid < 66; pid++ {
		h.start(proctest.Task{PID: pid, Cgroup: fmt.Sprintf("/docker/%064x", pid)})
	}
	for b.Loop() {
		h.resolver.Resolve(b.Context(), h.processes)
	}
}

// BenchmarkNameContainer is the cost, once for each container, of the longest search: past 64 entries of Podman's list to
// the process's ancestors.
func BenchmarkNameContainer(b *testing.B) {
	h := newNamingHost(b)
	entry := fmt.Sprintf(`{"id":"%064x","names":["other"],"metadata":%q}`, 1, strings.Repeat("x", 600))
	h.Write("var/lib/"+podmanFile, "["+strings.Repeat(entry+",", 63)+entry+"]")
	p := h.start(proctest.Task{PID: 7, Cgroup: rootfulCgroup})
	for b.Loop() {
		findName(proc.Root(h.Root), containerKey{id: namedID}, p.Details)
	}
}
