package receiver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

func TestBlockedProcFileHoldsUpNoCollectionAndNoShutdown(t *testing.T) {
	for _, file := range []string{"proc/4101/cgroup", "proc/4101/stat", "proc/4101/status"} {
		t.Run(file, func(t *testing.T) {
			root, config := hostWith(t, inPod())
			release := (&proctest.Tree{T: t, Root: root}).Block(file)
			r := start(t, "h100x8", "", config)
			for range 3 {
				b := r.next()
				assert.Len(t, b.find("hw.power"), 8)
				assert.Len(t, b.find("nvidia.gpu.process.memory.usage 4101 unknown"), 8)
				assert.Len(t, b.find("nvidia.gpu.process.cpu.time"), 7)
				assert.True(t, b.has("nvidia.gpu.workload.gpu.time transcode.service"))
			}
			assert.Equal(t, 1, r.logged(root+"/proc/4101"))
			r.stop()

			r, err := launch(t, r.driver, config)
			require.NoError(t, err)
			r.until("the GPUs", func(b batch) bool { return b.has("hw.power") })
			release()
			r.until("its name", func(b batch) bool { return b.has("nvidia.gpu.process.cpu.time 4101 ml/train/main") })
		})
	}
}
