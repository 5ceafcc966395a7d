// Package state keeps what outlasts the process, in plain files that gpuwatch can read whether or not the Collector runs.
// Every function here can block for as long as the disk does.
//
//	<state directory>/state/<receiver>/verdicts.json   readable by every user
//	<state directory>/state/<receiver>/private/        the Collector's user alone: all the rest
package state

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// SystemDirectory is the state directory of root and of the service.
const SystemDirectory = "/var/lib/otelcol-gpu"

// DefaultDirectory returns the Collector's state directory where its config names none, or "" for a user with no home.
func DefaultDirectory() string {
	// systemd puts a colon between several directories.
	if first, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":"); first != "" {
		return first
	}
	if os.Geteuid() == 0 {
		return SystemDirectory
	}
	if xdg := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(xdg) {
		return filepath.Join(xdg, "otelcol-gpu")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local/state/otelcol-gpu")
	}
	return ""
}

// DirectoryToRead returns where gpuwatch looks by default: in the system's state where there is one, and else in its own.
func DirectoryToRead() string {
	// A user who may not look into it is to be told so, and not be shown an empty one.
	if _, err := os.Stat(filepath.Join(SystemDirectory, receiversFolder)); !os.IsNotExist(err) && os.Getenv("STATE_DIRECTORY") == "" {
		return SystemDirectory
	}
	return DefaultDirectory()
}

const (
	receiversFolder = "state"
	privateFolder   = "private"
)

// folderName turns the id of a receiver, such as nvidia_gpu/a, into the name of one folder.
func folderName(receiver string) string { return url.PathEscape(cmp.Or(receiver, "default")) }
