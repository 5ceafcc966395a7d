package allocation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	commandTimeout = 20 * time.Second
	// maxOutput holds the record of a job on tens of thousands of nodes. The rest of an array's records is not needed.
	maxOutput = 4 << 20
)

var (
	// errHidden is also what the controller says of a job that it has forgotten.
	errHidden = errors.New("the controller does not show the job")
	// errNoAnswer marks the failures that are worth another try.
	errNoAnswer = errors.New("no answer")
)

// refusal is what a command that fails says if the controller has answered.
var refusal = regexp.MustCompile(`(?m)Invalid job id|Access/permission denied|^(Job|Node) \S+ not found$`)

// slurmCommands are Slurm's client programs.
type slurmCommands interface {
	installed() bool
	// run returns the start of a program's output. Each time in it is mark, followed by the seconds since 1970.
	run(ctx context.Context, mark, program string, args ...string) (string, error)
}

// commandsInPath are the slurmCommands of this host.
type commandsInPath struct{}

func (commandsInPath) installed() bool {
	_, err := exec.LookPath("scontrol")
	return err == nil
}

func (commandsInPath) run(ctx context.Context, mark, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	stdout, stderr := &cappedText{limit: maxOutput, full: cancel}, &cappedText{limit: 4 << 10, full: func() {}}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, blocking.FileTimeout
	// The rest of our environment may hold an exporter's secrets, or variables that change what is printed.
	cmd.Env = []string{"SLURM_TIME_FORMAT=" + mark + "%s"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	err := cmd.Run()
	output, complaint := stdout.text.String(), strings.TrimSpace(stderr.text.String())
	switch {
	case err == nil || len(output) == maxOutput:
		return output, nil
	case refusal.MatchString(complaint + "\n" + output):
		return "", errHidden
	}
	return "", fmt.Errorf("%w from %s: %w %s", errNoAnswer, program, cmp.Or(ctx.Err(), err), device.Text(complaint, device.MaxName))
}

// cappedText keeps the first bytes that are written to it, and calls full when there are more.
type cappedText struct {
	text  strings.Builder
	limit int
	full  func()
}

func (c *cappedText) Write(p []byte) (int, error) {
	room := c.limit - c.text.Len()
	c.text.Write(p[:min(len(p), room)])
	if len(p) > room {
		c.full()
	}
	return len(p), nil
}
