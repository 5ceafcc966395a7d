//go:build lab

package lab

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const unfitLine = "unfit: GPU 1 fatal_xid (reboot_node)"

// within60s waits for a script to print want, and requires that this took no more than a minute from began.
func within60s(t *testing.T, began time.Time, script, want string) {
	t.Helper()
	until(t, want, func() bool {
		out, _ := try(script)
		return out == want
	})
	took := time.Since(began)
	t.Logf("%q after %.0f s", want, took.Seconds())
	assert.Less(t, took, time.Minute)
}

func TestDrain(t *testing.T) {
	installDriver(t)
	installService(t)
	sh(t, `grep ^HealthCheck $1/docs/schedulers.md >>/etc/slurm/slurm.conf`, checkout)
	startSlurm(t)
	const (
		node = `sinfo --noheader --format='%T %E'`
		// runCheck runs the script as slurmd does, so that a test need not wait to see that nothing happens.
		runCheck = `env -i SLURMD_NODENAME=lab /usr/share/otelcol-gpu/slurm/health-check || echo $?`
		drained  = "drained gpuwatch: " + unfitLine
		// With no accounting database, Slurm keeps the reason.
		inUse = "idle was drained by gpuwatch"
	)
	awaitCheck := func(t *testing.T, prefix string) {
		t.Helper()
		eventually(t, `gpuwatch check | grep -q "^$1"`, prefix)
	}

	t.Run("a fatal XID drains the node", func(t *testing.T) {
		require.Equal(t, "fit: 4 GPUs ok", asAlice(t, "gpuwatch check"))
		logXID(t, 1, 79)
		within60s(t, time.Now(), node, drained)
	})

	t.Run("doctor fails too", func(t *testing.T) {
		out := sh(t, `LD_LIBRARY_PATH=$1 NVML_SIM_SCENARIO=$1/scenario.ini gpuwatch doctor || echo status $?`, simulator)
		assert.True(t, strings.HasSuffix(out, "status 1"), out)
	})

	t.Run("nothing is lifted while the driver is released, and then a clear does it", func(t *testing.T) {
		sh(t, `touch /run/otelcol-gpu/release`)
		eventually(t, `grep -q released $1`, verdictsFile)
		sh(t, `gpuwatch clear 1`)
		assert.Equal(t, "cannot tell: the driver's state is released\n2", sh(t, runCheck))
		assert.Equal(t, drained, sh(t, node))
		sh(t, `rm /run/otelcol-gpu/release`)
		within60s(t, time.Now(), node, inUse)
	})

	t.Run("a drain of Slurm's own, which shows the reason that is left over, stays", func(t *testing.T) {
		sh(t, `echo Prolog=/bin/false >>/etc/slurm/slurm.conf; scontrol reconfigure`)
		eventually(t, `sinfo --noheader --format=%T | grep -qx idle`)
		asAlice(t, `sbatch --no-requeue --wrap true`)
		eventually(t, `sinfo --noheader --format=%T | grep -qx drained`)
		assert.Equal(t, "fit: 4 GPUs ok", sh(t, runCheck))
		assert.Regexp(t, "^drained ", sh(t, node))
	})

	t.Run("an administrator's drain stays", func(t *testing.T) {
		sh(t, `scontrol update NodeName=lab State=DRAIN Reason="new fans"`)
		logXID(t, 1, 79)
		awaitCheck(t, "unfit")
		assert.Equal(t, unfitLine+"\n1", sh(t, runCheck))
		assert.Equal(t, "drained new fans", sh(t, node))
		sh(t, `gpuwatch clear 1`)
		awaitCheck(t, "fit")
		assert.Equal(t, "fit: 4 GPUs ok", sh(t, runCheck))
		assert.Equal(t, "drained new fans", sh(t, node))
	})

	t.Run("a node that is down stays so", func(t *testing.T) {
		sh(t, `scontrol update NodeName=lab State=DOWN Reason="gpuwatch: $1"`, unfitLine)
		before := sh(t, `scontrol show node lab | grep -E 'State=|Reason='`)
		require.Contains(t, before, "State=DOWN")
		assert.Equal(t, "fit: 4 GPUs ok", sh(t, runCheck))
		assert.Equal(t, before, sh(t, `scontrol show node lab | grep -E 'State=|Reason='`))
	})
}
