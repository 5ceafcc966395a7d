// Package proctest makes a host's root directory out of plain files, for tests.
package proctest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Tree is a host's root directory. Its users are root, train (1000) and serve (1001).
type Tree struct {
	T    testing.TB
	Root string
}

// Task is a process to put in a Tree. Started and CPU are in ticks, and Pages is its resident memory.
type Task struct {
	PID, UID, InnerPID, Parent int
	Name, Exe, Cgroup          string
	Started, CPU, Pages        int
}

// New returns a tree with no processes, which lasts until the test ends.
func New(tb testing.TB) *Tree {
	tb.Helper()
	h := &Tree{T: tb, Root: tb.TempDir()}
	h.Write("proc/stat", "btime 1700000000\n")
	h.Write("etc/passwd", "root:x:0:0::/root:/bin/sh\ntrain:x:1000:1000::/home/train:/bin/sh\nserve:x:1001:1001::/:/bin/sh\n")
	return h
}

// Remove deletes whatever has this name, makes its directory, and returns its path.
func (h *Tree) Remove(name string) string {
	path := filepath.Join(h.Root, name)
	require.NoError(h.T, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(h.T, os.RemoveAll(path))
	return path
}

// Write makes or replaces a file.
func (h *Tree) Write(name, content string) {
	require.NoError(h.T, os.WriteFile(h.Remove(name), []byte(content), 0o600))
}

// Symlink makes or replaces a symbolic link.
func (h *Tree) Symlink(name, target string) { require.NoError(h.T, os.Symlink(target, h.Remove(name))) }

// Run writes a process's files.
func (h *Tree) Run(p Task) {
	const stat = "%d (%s) S %d 1 1 0 -1 0 0 0 0 0 %d 0 0 0 20 0 1 0 %d 1000 %d " +
		"0 0 0 0 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n"
	dir := fmt.Sprint("proc/", p.PID, "/")
	h.Write(dir+"stat", fmt.Sprintf(stat, p.PID, cmp.Or(p.Name, "python"), p.Parent, p.CPU, p.Started, p.Pages))
	pids := fmt.Sprint(p.PID)
	if p.InnerPID != 0 {
		pids += fmt.Sprint("\t", p.InnerPID)
	}
	h.Write(dir+"status", fmt.Sprintf("Name:\tx\nUid:\t%[1]d\t%[1]d\t%[1]d\t%[1]d\nNSpid:\t%s\n", p.UID, pids))
	h.Write(dir+"cgroup", "0::"+cmp.Or(p.Cgroup, "/")+"\n")
	if p.Exe != "" {
		h.Symlink(dir+"exe", p.Exe)
	}
}

// Exit removes a process's files.
func (h *Tree) Exit(pid int) { h.Remove(fmt.Sprint("proc/", pid)) }
