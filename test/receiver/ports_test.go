package receiver_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

func withAdapters(t *testing.T) (root string, adapters []*networktest.Adapter) {
	t.Helper()
	root = t.TempDir()
	return root, networktest.AddAll(t, root, pcietest.H100Node(t, root).Adapters)
}

func portSeries(b batch) (count int) {
	for _, p := range b.live {
		if strings.HasPrefix(p.attributes["hw.id"], "mlx5_") {
			count++
		}
	}
	return count
}

func TestPortHasEightSeriesAndThenItsErrorsItsFaultAndItsEnd(t *testing.T) {
	root, adapters := withAdapters(t)
	adapters[3].Count("port_xmit_data", 1000)
	adapters[3].Count("port_rcv_data", 2000)
	r := start(t, "h100x8", "", fmt.Sprintf("root_path: %q", root))
	b := r.next()
	assert.Equal(t, 9*8, portSeries(b))
	b.expect(t, figures{
		"hw.status mlx5_3:1 network ok": 1, "hw.network.up mlx5_3:1": 1, "hw.network.bandwidth.limit mlx5_3:1": 50e9,
		"hw.network.io mlx5_3:1 transmit": 4000, "hw.network.io mlx5_3:1 receive": 8000,
	})
	sent := b.one(t, "hw.network.io mlx5_3:1 transmit")
	assert.Equal(t, "MT4129", sent.resource["hw.model"])
	assert.NotContains(t, sent.resource, "hw.vendor")
	assert.Equal(t, b.one(t, "hw.errors corrected "+x8(0)).data.StartTimestamp(), sent.data.StartTimestamp())

	adapters[3].Count("link_downed", 1)
	adapters[3].Down()
	b = r.until("its count", func(b batch) bool {
		return b.has("hw.errors mlx5_3:1") && b.has("nvidia.gpu.health.condition mlx5_3:1")
	})
	b.expect(t, figures{
		"hw.network.up mlx5_3:1": 0, "hw.errors mlx5_3:1 network link_downed": 1,
		"nvidia.gpu.health.condition mlx5_3:1 network port_down check_network": 1,
	})
	assert.Equal(t, []string{"mlx5_3:1"}, b.notOK())
	assert.Equal(t, 1, r.endings("hw.network.bandwidth.limit mlx5_3:1"))
	assert.Equal(t, 1, r.logged("its link is down. Action: check_network. Nearest to it: GPU 3 ("+x8(3)+")."))

	adapters[5].Remove()
	r.until("the end of its series", func(batch) bool { return r.endings("hw.network.* mlx5_5:1") == 4 })
	r.until("its verdict", func(b batch) bool { return b.one(t, "hw.status mlx5_5:1 failed").value() == 1 })
}

func TestBlockedPortHoldsUpNoCollectionAndNoShutdown(t *testing.T) {
	root, _ := withAdapters(t)
	release := (&proctest.Tree{T: t, Root: root}).Block("sys/class/infiniband/mlx5_0/ports/1/state")
	config := fmt.Sprintf("root_path: %q", root)
	r := start(t, "h100x8", "", config)
	assert.Equal(t, 8*8, portSeries(r.next()))
	r.stop()

	r, err := launch(t, r.driver, config)
	require.NoError(t, err)
	b := r.until("the GPUs", func(b batch) bool { return b.has("hw.power") && b.has("hw.network.up mlx5_8:1") })
	b.expectNone(t, "* mlx5_0:1")
	assert.Empty(t, b.notOK())
	release()
}

func TestCapturedInfiniBandTreeRaisesNothing(t *testing.T) {
	capture, err := os.ReadFile(filepath.Join(*capturesDir, "h100-infiniband.tsv"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no capture in", *capturesDir)
	}
	require.NoError(t, err)
	root := t.TempDir()
	for line := range strings.Lines(string(capture)) {
		file, content, _ := strings.Cut(line, "\t")
		file = filepath.Join(root, "sys/class/infiniband", file)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o750))
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	}
	r := start(t, "h100x8", "", fmt.Sprintf("root_path: %q", root))
	b := r.next()
	assert.Len(t, b.find("hw.status network ok"), 9)
	b.expect(t, figures{
		"hw.network.bandwidth.limit mlx5_bond_0:1": 25e9, "hw.network.io mlx5_0:1 receive": 4 * 230539874932483,
		"hw.errors mlx5_1:1 link_downed": 255,
	})
	assert.Equal(t, 9*8+19, portSeries(b), "19 of its judged counters are above 0")
	assert.Empty(t, r.skip(5).notOK())
	assert.False(t, r.next().has("nvidia.gpu.health.condition"))
}
