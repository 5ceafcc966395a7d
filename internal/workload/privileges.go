package workload

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// HiddenRemedy says how to see every process where /proc is mounted with hidepid.
const HiddenRemedy = "If /proc has the option hidepid, add the group of its option gid, or use the add-on process-details."

// DetailsRemedy says what this process needs to read other users' executable paths and environments.
func DetailsRemedy(root string) string {
	remedy := "The add-on process-details gives what they need: CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
	if profile := appArmorProfile(root); profile != "" {
		remedy += ", and AppArmor unconfined in place of the profile " + profile
	}
	return remedy + "."
}

// appArmorProfile returns the profile that is enforced on this process, or "".
func appArmorProfile(root string) string {
	// Kernels before 5.8 have only the second file, which the security modules share.
	for _, file := range []string{"apparmor/current", "current"} {
		label := strings.TrimSpace(string(readStart(filepath.Join(root, "proc/self/attr", file), 256)))
		if profile, enforced := strings.CutSuffix(label, " (enforce)"); enforced {
			return profile
		}
	}
	return ""
}

// hidesProcesses reports whether a real /proc keeps PID 1, and so other users' processes, from this one.
func hidesProcesses(root string) bool {
	if _, err := os.Lstat(filepath.Join(root, "proc/self")); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	return len(readStart(filepath.Join(root, "proc/1/comm"), 1)) == 0
}
