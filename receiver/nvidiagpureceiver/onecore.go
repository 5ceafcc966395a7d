//go:build nvidia_gpu_one_core

package nvidiagpureceiver

import (
	"os"
	"runtime"
)

// A node's agent does a few milliseconds of work at a time, and spreading that over a GPU host's cores adds CPU and
// memory. Driver calls still run side by side. This sets the whole process, so a build has to ask for it.
func init() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}
