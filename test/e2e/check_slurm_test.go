package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// slurmStandIns are the two programs that the script runs. scontrol prints as Slurm 24.11 does, and notes each update
// with a | after every argument.
var slurmStandIns = map[string]string{
	"gpuwatch": `[ "$*" = "check --devices 0" ] || exit 64; printf '%s\n' "$LINE"; exit "$STATUS"`,
	"scontrol": `[ "$STATE" != unreachable ] || exit 1
		[ "$*" = "show node n1" ] || { printf '%s|' "$@" >>updates; exit; }
		printf 'NodeName=n1 Arch=x86_64\n   State=%s ThreadsPerCore=1 Owner=N/A\n   NextState=RESUME\n' "$STATE"
		[ -z "$REASON" ] || printf '   Reason=%s [root@2026-03-02T14:30:00]\n' "$REASON"
		printf '   Comment=State=IDLE+DRAIN Reason=gpuwatch: x\n'`,
}

func TestSlurmHealthCheckTouchesOnlyItsOwnDrain(t *testing.T) {
	programs := t.TempDir()
	for name, text := range slurmStandIns {
		require.NoError(t, os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\n"+text+"\n"), 0o700))
	}
	script, err := filepath.Abs("../../deploy/slurm/health-check")
	require.NoError(t, err)
	const (
		fit, unfit, unknown = "0 fit: 8 GPUs ok", "1 unfit: GPU 3 lost (reboot_node)", "2 cannot tell: why"
		ours, odd           = "gpuwatch: unfit: GPU 3 lost (reboot_node)", `unfit: $(touch updates) * "x" State=RESUME \n %s [a@b]`
		drain, lift         = "update|NodeName=n1|State=DRAIN|Reason=", "update|NodeName=n1|State=UNDRAIN|Reason=was drained by gpuwatch|"
	)
	for _, c := range []struct {
		check, state, reason, want string
		status                     int
	}{
		{unfit, "IDLE", "", drain + ours + "|", 1},
		{unfit, "MIXED+CLOUD+POWER_DOWN", "", drain + ours + "|", 1},
		{unfit, "IDLE+DRAIN", ours, "", 1},
		{unfit, "MIXED+DRAIN", "gpuwatch: unfit: another", drain + ours + "|", 1},
		{unfit, "IDLE+DRAIN", "new fans", "", 1},
		{unfit, "DOWN+NOT_RESPONDING", "Not responding", "", 1},
		{unfit, "IDLE+FAIL", "new fans", "", 1},
		{unfit, "MIXED+REBOOT_REQUESTED", "new kernel", drain + "new kernel; " + ours + "|", 1},
		{unfit, "IDLE", "left over from a REBOOT", drain + ours + "|", 1},
		{"1 " + odd, "IDLE", "", drain + "gpuwatch: " + odd + "|", 1},
		{"1 " + odd, "IDLE+DRAIN", "gpuwatch: " + odd, "", 1},

		{fit, "IDLE", "", "", 0},
		{fit, "IDLE", "left over", "", 0},
		{fit, "IDLE", ours, "update|NodeName=n1|Reason=was drained by gpuwatch|", 0},
		{fit, "IDLE+DRAIN", ours, lift, 0},
		{"0 fit, with GPU 0 power_brake (check_power)", "ALLOCATED+DRAIN", ours + " : reboot issued", lift, 0},
		{fit, "IDLE+DRAIN", "new fans", "", 0},
		{fit, "IDLE+DRAIN", "see " + ours, "", 0},
		{fit, "IDLE+DRAIN", "", "", 0},
		{fit, "DOWN+DRAIN", ours, "", 0},
		{fit, "MIXED+DRAIN+REBOOT_REQUESTED", ours, "", 0},
		{fit, "IDLE+DRAIN+INVALID_REG", ours, "", 0},

		{unknown, "IDLE", "", "", 2},
		{unknown, "IDLE+DRAIN", ours, "", 2},
		{"0 ", "IDLE+DRAIN", ours, "", 2},
		{"1 sh: no such file", "IDLE", "", "", 2},
		{"130 fit", "IDLE+DRAIN", ours, "", 2},
		{unfit, "unreachable", "", "", 2},
		{unfit, "", "", "", 2},
	} {
		status, line, _ := strings.Cut(c.check, " ")
		cmd := exec.Command(script, "--devices", "0")
		cmd.Dir, cmd.Env = t.TempDir(), []string{
			"PATH=" + programs + ":" + os.Getenv("PATH"), "SLURMD_NODENAME=n1",
			"STATUS=" + status, "LINE=" + line, "STATE=" + c.state, "REASON=" + c.reason,
		}
		out, _ := cmd.CombinedOutput() // the status is compared
		updates, _ := os.ReadFile(filepath.Join(cmd.Dir, "updates"))
		name := fmt.Sprintf("%q: %s", []string{c.check, c.state, c.reason}, out)
		assert.Equal(t, c.want, string(updates), name)
		assert.Equal(t, c.status, cmd.ProcessState.ExitCode(), name)
	}
}
