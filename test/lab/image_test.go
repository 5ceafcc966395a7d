//go:build lab

package lab

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// documented returns the first group of a pattern in docs/install.md.
func documented(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(read(t, checkout+"/docs/install.md"))
	require.NotNil(t, match, pattern)
	return match[1]
}

// dockerStart runs the documented command with more flags.
func dockerStart(t *testing.T, flags string) {
	t.Helper()
	sh(t, "docker run --detach --name collector "+flags+documented(t, "(?s)\ndocker run( .*?)\n```")+" "+quickly)
}

// dockerRun is dockerStart until the test ends. Then its state goes too, so that no earlier bill can pass for a new one.
func dockerRun(t *testing.T, flags string) collector {
	t.Helper()
	dockerStart(t, flags)
	t.Cleanup(func() { sh(t, `docker rm --force collector; rm -r $1`, stateDirectory) })
	return collector{"127.0.0.1", func(t *testing.T) string {
		t.Helper()
		return sh(t, `docker logs collector`)
	}}
}

func TestImage(t *testing.T) {
	d := installDriver(t)
	d.run(t, startUnit(t, "train", "--uid=alice"), 1)
	// Only the container's group keeps the kernel from asking AppArmor about this one.
	d.run(t, startUnit(t, "powerless", "--property=CapabilityBoundingSet="), 2)
	sh(t, `systemctl start docker; docker load --input $1/image.tar; docker tag localhost/otelcol-gpu otelcol-gpu`, built)
	const doctor = `docker exec collector gpuwatch doctor --root-path /hostfs`

	t.Run("the documented command", func(t *testing.T) {
		c := dockerRun(t, "")
		c.requireNoDetails(t, 1, "train.service")
		c.requireBilled(t, 2, "service", "powerless.service", "root")
		assert.Regexp(t, `(?s)off +executables.*process-details.*profile docker-default.*ok +kernel log`, sh(t, doctor))
		assert.Empty(t, linesWith(c.log(t), "\twarn\t"))
		c.requireFatalXID(t, 1, "train.service")
		assert.Empty(t, denials(t))

		forgetXIDs(t)
		sh(t, `docker rm --force collector`)
		dockerStart(t, "")
		c.requireFailed(t, 1)
		requireOnlyVerdictsArePublic(t, 1)
	})

	t.Run("process-details", func(t *testing.T) {
		dockerRun(t, documented(t, "(?m)^\\| `process-details` \\| `(--.*)` \\|$")).requireDetails(t, 1, "train.service")
		assert.NotRegexp(t, `(?m)^(FAIL|off) `, sh(t, doctor))
		assert.Empty(t, denials(t))
	})

	t.Run("hidepid", func(t *testing.T) {
		t.Cleanup(func() { sh(t, `mount -o remount,hidepid=off /proc`) })
		t.Run("hides nothing from the group 0", func(t *testing.T) {
			sh(t, `mount -o remount,hidepid=invisible /proc`)
			dockerRun(t, "").requireBilled(t, 1, "train.service")
		})
		t.Run("with another group is a warning", func(t *testing.T) {
			sh(t, `mount -o remount,hidepid=invisible,gid=900 /proc`)
			c := dockerRun(t, "")
			c.requireBilled(t, 1, "unknown")
			assert.Len(t, linesWith(c.log(t), "hidepid"), 1)
		})
		t.Run("whose remedy works", func(t *testing.T) { dockerRun(t, "--group-add 900").requireBilled(t, 1, "train.service") })
	})

	t.Run("capabilities that AppArmor overrules are not tried again", func(t *testing.T) {
		c := dockerRun(t, "--cap-add SYS_PTRACE --cap-add DAC_READ_SEARCH")
		c.requireNoDetails(t, 1, "train.service")
		assert.Contains(t, c.log(t), "AppArmor unconfined in place of the profile docker-default")
		c.after(t, 1)
		first := denials(t)
		require.NotEmpty(t, first)
		p := c.after(t, 4)
		assert.Equal(t, first, denials(t))
		assert.Len(t, p.values("nvidia_gpu_process_cpu_time_seconds_total"), 2)
		assert.Len(t, p.values("nvidia_gpu_process_host_memory_usage_bytes"), 2)
	})
}
