//go:build lab

package lab

import (
	"testing"
)

func startSlurm(t *testing.T) {
	t.Helper()
	sh(t, `ip address add 127.0.0.2/8 dev lo; systemctl start munge slurmctld slurmd`)
	eventually(t, `sinfo --noheader --format=%T | grep -qx idle`)
}

func TestSlurm(t *testing.T) {
	d := installDriver(t)
	installQuickService(t)
	startSlurm(t)

	batch := asAlice(t, `sbatch --parsable --gres=gpu:1 --wrap 'echo $$ >batch.pid; exec sleep infinity'`)
	d.run(t, number(t, eventually(t, `grep . /home/alice/batch.pid`)), 0)
	step := asAlice(t, `sbatch --parsable --gres=gpu:1 --wrap 'srun sh -c "echo \$\$ >step.pid; exec sleep infinity"'`)
	d.run(t, number(t, eventually(t, `grep . /home/alice/step.pid`)), 1)

	t.Run("a batch script is named and billed", func(t *testing.T) { service.requireBilled(t, 0, "slurm_job", batch, "alice") })
	t.Run("a step is named and billed", func(t *testing.T) { service.requireBilled(t, 1, "slurm_job", step, "alice") })
	t.Run("a fatal XID names the job", func(t *testing.T) { service.requireFatalXID(t, 1, step) })
}
