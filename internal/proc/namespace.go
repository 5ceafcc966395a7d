package proc

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// hostNamespace is the kernel's fixed name for the first PID namespace (PROC_PID_INIT_INO).
const hostNamespace = "pid:[4026531836]"

// NamespaceRemedy says how to run in the host's PID namespace.
const NamespaceRemedy = "Run with hostPID: true (Kubernetes) or --pid=host (Docker, Podman); " +
	"mounting the host's /proc is not enough."

// InHostNamespace reports whether the driver's PIDs are those of the /proc under root. It is false if that blocks.
func InHostNamespace(root string) bool {
	return readInTime(&namespaceChecks, Root(root).inHostNamespace)
}

var namespaceChecks blocking.Runner

func (r Root) inHostNamespace() bool {
	if r.procIsCopy() {
		return true
	}
	namespace, _ := os.Readlink(r.Path("proc/self/ns/pid"))
	return namespace == hostNamespace
}

// procIsCopy reports whether proc is a directory of plain files. Such a copy belongs to no namespace and hides nothing.
func (r Root) procIsCopy() bool {
	_, err := os.Lstat(r.Path("proc/self"))
	return errors.Is(err, fs.ErrNotExist)
}

// Minors is a set of GPUs, each given by the number N of its device file /dev/nvidiaN.
type Minors [4]uint64

// Add puts a GPU in the set. The driver's minor numbers are below 256.
func (m *Minors) Add(minor int) {
	if minor >= 0 && minor < 64*len(m) {
		m[minor/64] |= 1 << (minor % 64)
	}
}

// hasGPUsOpen reports whether a process has a file of the driver open, and the device file of each of gpus. If its
// descriptors cannot be read, it is trusted only from inside the host's PID namespace.
func (r Root) hasGPUsOpen(pid int, gpus Minors, seen access) bool {
	suffixes, err := r.openDriverFiles(pid)
	if err != nil {
		return !seen.foreign
	}
	var open Minors
	for _, suffix := range suffixes {
		if minor, err := strconv.Atoi(suffix); err == nil {
			open.Add(minor)
		}
	}
	for i := range gpus {
		if gpus[i]&^open[i] != 0 {
			return false
		}
	}
	return len(suffixes) > 0
}

// openDriverFiles returns what follows "/dev/nvidia" in the targets of a process's first descriptors.
func (r Root) openDriverFiles(pid int) ([]string, error) {
	const maxDescriptors = 4096
	dir, err := os.Open(r.processDir(pid) + "/fd")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxDescriptors)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var open []string
	for _, name := range names {
		target, err := os.Readlink(filepath.Join(dir.Name(), name))
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if suffix, ok := strings.CutPrefix(target, "/dev/nvidia"); ok {
			open = append(open, suffix)
		}
	}
	return open, nil
}
