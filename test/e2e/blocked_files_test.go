package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

func TestSIGTERMDoesNotWaitForABlockedFile(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"proc/4101/cgroup", "proc/4101/stat", "proc/4101/status", "proc/stat", "etc/passwd"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, "h100x8", "")
			(&proctest.Tree{T: t, Root: n.root}).Block(file)
			n.run(t, withMetrics)
			n.await("every GPU", collection.healthy)
			n.until("the warning", func() bool { return strings.Contains(n.log(), "host's files is blocked") })
			assert.Len(t, n.fresh().find("hw.power"), 8)
			n.stopPromptly()
		})
	}
}
