//go:build nvidia_gpu_one_core

package nvidiagpureceiver

import (
	"os"
	"runtime"
)

// A collection is a few milliseconds of work, and spreading it over the many cores of a GPU host costs more CPU and
// memory than it saves. Driver calls still run side by side, each on its own thread. The setting affects the whole
// process, so it is behind a build tag.
func init() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}
