package bench

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// BenchmarkWholeNode is BenchmarkWholeProcess on eight H100s behind PCIe switches, with nine InfiniBand ports and a Fabric
// Manager. Each build runs three times side by side, which shows how much of a difference is chance.
func BenchmarkWholeNode(b *testing.B) {
	root := b.TempDir()
	require.NoError(b, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	require.NoError(b, os.RemoveAll(root+"/sys"))
	networktest.AddAll(b, root, pcietest.H100Node(b, root).Adapters)
	(&proctest.Tree{T: b, Root: root}).Run(proctest.Task{PID: 900, Name: "nv-fabricmanage"})
	var all []contender
	for i := range 3 {
		for _, build := range []struct{ name, binary string }{{"our", *binary}, {"baseline", *baseline}} {
			if build.binary != "" {
				driver, to := sim.New(b, "h100x8", ""), newSink(b)
				cmd := collector(b, driver, build.binary, receiverConfig(root, interval), to.pipeline("metrics", "nvidia_gpu"))
				all = append(all, contender{fmt.Sprint(build.name, i+1), driver, to, []*exec.Cmd{cmd}})
			}
		}
	}
	compare(b, all)
}
