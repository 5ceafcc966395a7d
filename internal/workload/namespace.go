package workload

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// hostNamespace is the kernel's fixed name for the first PID namespace (PROC_PID_INIT_INO).
const hostNamespace = "pid:[4026531836]"

// NamespaceRemedy says how to get into it.
const NamespaceRemedy = "Run with hostPID: true (Kubernetes) or --pid=host (Docker, Podman); mounting the host's /proc is not enough."

// InHostNamespace reports whether the driver's PIDs are those of the /proc under root.
func InHostNamespace(root string) bool {
	self := filepath.Join(root, "proc/self")
	if _, err := os.Lstat(self); errors.Is(err, fs.ErrNotExist) {
		return true // a copy of a /proc, which belongs to no namespace
	}
	namespace, _ := os.Readlink(filepath.Join(self, "ns/pid"))
	return namespace == hostNamespace
}

// confirmed reports whether the process that has p's PID in /proc may be taken
// for the one that the driver means. From another namespace the number may be
// anyone's, and the driver can go on listing a PID that has been given out again.
func (h *host) confirmed(p *process) bool {
	if !h.foreign && !p.reused {
		return true
	}
	open, err := h.openDevices(p.pid)
	if err != nil {
		return !h.foreign
	}
	return !slices.ContainsFunc(p.uses, func(u use) bool {
		minor, known := u.device.Minor.Get()
		return len(open) == 0 || known && !slices.Contains(open, "/dev/nvidia"+strconv.Itoa(minor))
	})
}

// openDevices returns the GPU device files among the first descriptors of a process.
func (h *host) openDevices(pid int) ([]string, error) {
	const mostDescriptors = 4096
	dir, err := os.Open(h.path(pid, "fd"))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(mostDescriptors)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var open []string
	for _, name := range names {
		target, err := os.Readlink(filepath.Join(dir.Name(), name))
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if strings.HasPrefix(target, "/dev/nvidia") {
			open = append(open, target)
		}
	}
	return open, nil
}
