package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// Host is what a diagnosis needs to know besides the snapshots.
type Host struct {
	// Library is the driver's library that was loaded, or "".
	Library string
	// InHostNamespace is true if the monitor is known to see the host's PIDs, as it does outside a container.
	InHostNamespace bool
	// Access says what the monitor may read of the host.
	Access []Check
	// Root is the host's root directory.
	Root   string
	Boards Boards
}

// Boards has what each GPU has said of its board, by its index.
type Boards map[int]Board

// Board is one GPU's answer.
type Board struct {
	UUID string
	device.BoardInfo
}

// Of returns a GPU's board, and false if it has not answered.
func (b Boards) Of(gpu *device.Identity) (device.BoardInfo, bool) {
	if board, found := b[gpu.Index]; found && board.UUID == gpu.UUID {
		return board.BoardInfo, true
	}
	return device.BoardInfo{}, false
}

const (
	kubeletTimeout = 2 * time.Second
	// checkTimeout is how long a check may take in all. It leaves the kubelet's check time to give its own error.
	checkTimeout = kubeletTimeout + time.Second
)

var errNoAnswer = errors.New("a file under the root path does not answer")

const noAnswerFix = "Look for a file system that hangs under the root path, such as a network mount."

// accessCheck is a check of the host that has not been run yet.
type accessCheck struct {
	name string
	// optional is as in Check.
	optional bool
	// run returns the detail of a check that passes, or else the fix and the error.
	run func() (detail, fix string, err error)
}

// Inspect checks what this process may read under root. It leaves Library and Boards empty. The checks run side by
// side, and one that has not ended after checkTimeout fails.
func Inspect(ctx context.Context, root, kubeletSocket string) Host {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var (
		access  [5]Check
		running sync.WaitGroup
	)
	for i, c := range [len(access)]accessCheck{
		namespaceCheck(root), procCheck(root), executablesCheck(root), kernelLogCheck(root), kubeletCheck(ctx, root, kubeletSocket),
	} {
		running.Go(func() { access[i] = c.result(ctx) })
	}
	running.Wait()
	namespace := access[0]
	return Host{InHostNamespace: namespace.OK, Access: access[:], Root: root}
}

func (c accessCheck) result(ctx context.Context) Check {
	result, answered := blocking.Call(ctx, new(blocking.Runner), func() Check {
		detail, fix, err := c.run()
		return check(c.name, err, detail, fix)
	})
	if !answered {
		result = check(c.name, errNoAnswer, "", noAnswerFix)
	}
	result.Optional = c.optional
	return result
}

func namespaceCheck(root string) accessCheck {
	return accessCheck{name: "PID namespace", run: func() (detail, fix string, err error) {
		if !proc.InHostNamespace(root) {
			err = errors.New("not the host's")
		}
		return "the host's", proc.NamespaceRemedy, err
	}}
}

// procCheck and executablesCheck try PID 1. It is root's, so it shows what can be read of other users' processes.
func procCheck(root string) accessCheck {
	return accessCheck{name: "/proc", run: func() (detail, fix string, err error) {
		_, err = os.ReadFile(filepath.Join(root, "proc/1/stat"))
		return "all processes are visible", "Mount the host's /proc under the root path. " + proc.HiddenRemedy, err
	}}
}

func executablesCheck(root string) accessCheck {
	return accessCheck{name: "executables", optional: true, run: func() (detail, fix string, err error) {
		_, err = os.Readlink(filepath.Join(root, "proc/1/exe"))
		return "readable", "Other users' executable paths and the limits in their environments are left out. " + proc.DetailsRemedy(root), err
	}}
}

func kernelLogCheck(root string) accessCheck {
	return accessCheck{name: "kernel log", run: func() (detail, fix string, err error) {
		log, err := kernellog.Open(root, kernellog.Position{}, func(kernellog.Record) {})
		if err == nil {
			log.Close()
		}
		return "readable", kernellog.Remedy, err
	}}
}

func kubeletCheck(ctx context.Context, root, socket string) accessCheck {
	return accessCheck{name: "kubelet", run: func() (detail, fix string, err error) {
		ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
		defer cancel()
		err = allocation.CheckKubelet(ctx, filepath.Join(root, socket))
		if socket == "" || errors.Is(err, fs.ErrNotExist) {
			return "none here", "", nil
		}
		return "answers", allocation.KubeletRemedy, err
	}}
}
