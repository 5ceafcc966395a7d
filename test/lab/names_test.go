//go:build lab

package lab

import (
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	d := installDriver(t)
	installQuickService(t)
	sh(t, `podman load --input $1/sleep.tar; systemctl start docker; docker load --input $1/sleep.tar`, built)
	const run = "run --network none --pull never --name $1"
	const inUnit = "systemd-run --quiet --unit=$1 --property=Delegate=yes podman " + run
	containers := []struct{ engine, name, start, id string }{
		{engine: "podman", name: "plain", start: inUnit + " --rm"},
		{engine: "podman", name: "quadlet", start: inUnit + " --cgroups=split"},
		{engine: "docker", name: "web", start: "docker " + run + " --detach"},
	}
	for i, c := range containers {
		sh(t, c.start+" sleep:lab", c.name)
		id, pid, _ := strings.Cut(eventually(t, `$1 inspect --format '{{.Id}} {{.State.Pid}}' $2 | grep -v ' 0$'`, c.engine, c.name), " ")
		d.run(t, number(t, pid), i+1)
		containers[i].id = id
	}

	t.Run("a container has the name of the service that runs it", func(t *testing.T) {
		service.requireBilled(t, 1, "container", containers[0].id, "plain.service")
		service.requireBilled(t, 2, "container", containers[1].id, "quadlet.service")
		service.requireBilled(t, 3, "container", containers[2].id)
	})

	t.Run("with process-details it has its engine's name", func(t *testing.T) {
		enableAddOn(t, "process-details")
		for i, c := range containers {
			service.requireBilled(t, i+1, "container", c.id, c.name)
		}
	})
}
