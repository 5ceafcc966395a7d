//go:build lab

package lab

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPodman(t *testing.T) {
	d := installDriver(t)
	installQuickService(t)
	sh(t, `install -m 644 $1/sleep.tar /tmp; loginctl enable-linger alice`, built)
	const run = `{ podman load --input /tmp/sleep.tar && podman run --detach --name work --network none --pull never sleep:lab; } >/dev/null 2>&1
		podman inspect --format '{{.Id}} {{.State.Pid}}' work`

	t.Run("a rootful container is named and billed", func(t *testing.T) {
		id, pid, _ := strings.Cut(sh(t, run), " ")
		d.run(t, number(t, pid), 1)
		service.requireBilled(t, 1, "container", id)
	})

	t.Run("a rootless container is named and billed, with its user", func(t *testing.T) {
		id, pid, _ := strings.Cut(asAlice(t, run), " ")
		assert.Contains(t, read(t, "/proc/"+pid+"/cgroup"), "/user@1000.service/")
		d.run(t, number(t, pid), 2)
		service.requireBilled(t, 2, "container", id, "alice")
	})
}
