package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
	"github.com/otelcol-gpu/otelcol-gpu/internal/workload"
)

// Host is what a diagnosis needs to know besides the snapshots.
type Host struct {
	// Library is the driver's library that was loaded, or "".
	Library string
	// InHostNamespace is true if the monitor is known to see the host's PIDs, as it does outside a container.
	InHostNamespace bool
	// Access says what the monitor may read of the host.
	Access []Check
}

const kubeletTimeout = 2 * time.Second

// Inspect checks what this process may read under root. It leaves Library empty.
func Inspect(ctx context.Context, root, kubeletSocket string) Host {
	access := []Check{namespaceCheck(root), procCheck(root), executablesCheck(root), kernelLogCheck(root), kubeletCheck(ctx, root, kubeletSocket)}
	return Host{InHostNamespace: access[0].OK, Access: access}
}

func namespaceCheck(root string) Check {
	var err error
	if !workload.InHostNamespace(root) {
		err = errors.New("not the host's")
	}
	return check("PID namespace", err, "the host's", workload.NamespaceRemedy)
}

// procCheck and executablesCheck try PID 1. It is root's, so it shows what can be read of other users' processes.
func procCheck(root string) Check {
	_, err := os.ReadFile(filepath.Join(root, "proc/1/stat"))
	return check("/proc", err, "all processes are visible", "Mount the host's /proc under the root path. "+workload.HiddenRemedy)
}

func executablesCheck(root string) Check {
	_, err := os.Readlink(filepath.Join(root, "proc/1/exe"))
	c := check("executables", err, "readable", "Other users' executable paths and HAMi quotas are left out. "+workload.DetailsRemedy(root))
	c.Optional = true
	return c
}

func kernelLogCheck(root string) Check {
	log, err := kernellog.Open(root, kernellog.Position{}, func(kernellog.Record) {})
	if err == nil {
		log.Close()
	}
	return check("kernel log", err, "readable", kernellog.Remedy)
}

func kubeletCheck(ctx context.Context, root, socket string) Check {
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	err := workload.CheckKubelet(ctx, filepath.Join(root, socket))
	if socket == "" || errors.Is(err, fs.ErrNotExist) {
		return check("kubelet", nil, "none here", "")
	}
	return check("kubelet", err, "answers", workload.KubeletRemedy)
}
