package proc

import (
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// HiddenRemedy says how to see every process where /proc is mounted with hidepid.
const HiddenRemedy = "If /proc has the option hidepid, add the group of its option gid, " +
	"or use the add-on process-details."

// DetailsRemedy says what this process needs to read other users' executable paths and environments.
func DetailsRemedy(root string) string {
	return detailsRemedy(readInTime(&profileChecks, Root(root).appArmorProfile))
}

var profileChecks blocking.Runner

func detailsRemedy(profile string) string {
	remedy := "The add-on process-details gives what they need: CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
	if profile != "" {
		remedy += ", and AppArmor unconfined in place of the profile " + profile
	}
	return remedy + "."
}

// appArmorProfile returns the profile that is enforced on this process, or "".
func (r Root) appArmorProfile() string {
	// Kernels before 5.8 have only the second file, which the security modules share.
	for _, file := range []string{"apparmor/current", "current"} {
		label := strings.TrimSpace(string(ReadStart(r.Path("proc/self/attr", file), 256)))
		if profile, enforced := strings.CutSuffix(label, " (enforce)"); enforced {
			return profile
		}
	}
	return ""
}

// hidesProcesses reports whether /proc hides other users' processes. PID 1 is root's and always exists, so it is the test.
func (r Root) hidesProcesses() bool {
	return !r.procIsCopy() && len(ReadStart(r.Path("proc/1/comm"), 1)) == 0
}
