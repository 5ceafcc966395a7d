//go:build linux

package doctor

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBlockedFileFailsOnlyItsOwnCheck(t *testing.T) {
	// The second file is read only to word a remedy, which does without it.
	for file, want := range map[string][]string{"proc/1/stat": {"/proc"}, "proc/self/attr/current": nil} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			for _, fifo := range []string{file, "dev/kmsg"} {
				path := filepath.Join(root, fifo)
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
				require.NoError(t, syscall.Mkfifo(path, 0o600))
			}
			var unanswered []string
			access := Inspect(t.Context(), root, "kubelet.sock").Access
			for _, c := range access {
				if c.Detail == errNoAnswer.Error() {
					assert.False(t, c.OK)
					assert.NotEmpty(t, c.Fix)
					unanswered = append(unanswered, c.Name)
				}
			}
			assert.Equal(t, want, unanswered)
			assert.Len(t, access, 5)
		})
	}
}
