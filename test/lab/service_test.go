//go:build lab

package lab

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	serviceConfig = "/etc/otelcol-gpu/config.yaml"
	dropIns       = "/etc/systemd/system/otelcol-gpu.service.d"
)

// service is the packaged Collector. Its log is that of its latest start.
var service = collector{"127.0.0.1", func(t *testing.T) string {
	t.Helper()
	return sh(t, `journalctl --sync; journalctl --output=cat _SYSTEMD_INVOCATION_ID=$1`, property(t, "InvocationID"))
}}

func property(t *testing.T, name string) string {
	t.Helper()
	return sh(t, `systemctl show --value --property=$1 otelcol-gpu`, name)
}

// installService installs and starts the deb with its own config, which collects every 10 s.
func installService(t *testing.T) {
	t.Helper()
	sh(t, `dpkg --install $1/deb/*.deb; systemctl enable --now otelcol-gpu`, built)
	service.awaitGPUs(t)
}

// installQuickService is for tests to which the interval does not matter.
func installQuickService(t *testing.T) {
	t.Helper()
	write(t, dropIns+"/quick.conf", fmt.Sprintf("[Service]\nEnvironment=%q\n", "OTELCOL_GPU_OPTIONS=--config="+serviceConfig+" "+quickly))
	installService(t)
}

// restartAfresh leaves the service no saved state, so that no earlier bill or verdict can pass for a new one.
func restartAfresh(t *testing.T) {
	t.Helper()
	sh(t, `systemctl daemon-reload; systemctl stop otelcol-gpu; rm -rf $1/state; systemctl start otelcol-gpu`, stateDirectory)
	service.awaitGPUs(t)
}

// enableAddOn follows docs/install.md, and takes the add-on away again when the test ends.
func enableAddOn(t *testing.T, name string) {
	t.Helper()
	sh(t, `ln -s /usr/share/otelcol-gpu/add-ons/$1.conf $2`, name, dropIns)
	t.Cleanup(func() { sh(t, `rm $2/$1.conf`, name, dropIns) })
	restartAfresh(t)
}

// serviceReads reports whether a process with the service's user, capabilities and sandbox can read a file.
func serviceReads(t *testing.T, path string) bool {
	t.Helper()
	write(t, dropIns+"/read.conf", "[Service]\nExecReload=\nExecReload=/usr/bin/cp "+path+" /dev/null\n")
	sh(t, `systemctl daemon-reload`)
	_, err := try(`systemctl reload otelcol-gpu`)
	sh(t, `rm $1/read.conf; systemctl daemon-reload`, dropIns)
	return err == nil
}

func TestService(t *testing.T) {
	d := installDriver(t)
	d.run(t, startUnit(t, "train", "--uid=alice"), 1)
	d.run(t, number(t, asAlice(t, `sleep infinity >/dev/null 2>&1 </dev/null & echo $!`)), 2)
	sh(t, `echo secret >/root/secret; chmod 600 /root/secret`)
	installService(t)

	t.Run("CAP_SYSLOG is enough to name and bill", func(t *testing.T) {
		assert.Regexp(t, `CapBnd:\s+0000000400000000`, read(t, "/proc/"+property(t, "MainPID")+"/status"))
		service.requireNoDetails(t, 1, "train.service")
		service.requireBilled(t, 2, "user", "alice")
		assert.Empty(t, linesWith(service.log(t), "\twarn\t"))
	})

	t.Run("a fatal XID", func(t *testing.T) { service.requireFatalXID(t, 1, "train.service") })

	t.Run("secrets cannot be read", func(t *testing.T) {
		require.True(t, serviceReads(t, "/etc/passwd"))
		for _, path := range []string{"/etc/shadow", "/proc/1/root/root/secret", "/proc/1/environ"} {
			assert.False(t, serviceReads(t, path), path)
		}
	})

	t.Run("a misspelt key", func(t *testing.T) {
		good, pid := read(t, serviceConfig), property(t, "MainPID")
		sh(t, `sed -i 's/^    host_name:/    hostname:/' $1`, serviceConfig)
		for _, command := range []string{"reload", "restart"} {
			sh(t, `journalctl --lines=0 --cursor-file=/tmp/cursor`)
			_, err := try(`systemctl $1 otelcol-gpu`, command)
			require.Error(t, err, command)
			assert.Contains(t, sh(t, `journalctl --sync; journalctl --cursor-file=/tmp/cursor --unit=otelcol-gpu`), "invalid keys: hostname")
			status, _ := try(`systemctl status --full otelcol-gpu`)
			assert.Contains(t, status, "invalid keys: hostname")
			if command == "reload" {
				service.after(t, 1)
				assert.Equal(t, pid, property(t, "MainPID"))
			}
		}
		time.Sleep(8 * time.Second) // past RestartSec
		assert.Equal(t, []string{"failed", "0"}, []string{property(t, "ActiveState"), property(t, "NRestarts")})

		write(t, serviceConfig, good)
		restartAfresh(t)
	})

	t.Run("a config that comes late", func(t *testing.T) {
		sh(t, `mv $1 $1.away`, serviceConfig)
		_, err := try(`systemctl restart otelcol-gpu`)
		require.Error(t, err)
		sh(t, `mv $1.away $1`, serviceConfig)
		service.awaitGPUs(t)
	})

	t.Run("a reload takes a new config, and an upgrade keeps it", func(t *testing.T) {
		pid := property(t, "MainPID")
		sh(t, `sed -i 's/^    host_name: .*/    host_name: renamed/; s/interval: 10s/interval: 4s/' $1; systemctl reload otelcol-gpu`, serviceConfig)
		service.await(t, "the new name", func(p page) bool { return len(p.values("hw_power_watts", "renamed")) == 4 })
		require.Equal(t, pid, property(t, "MainPID"))

		sh(t, `dpkg --install $1/deb/*.deb`, built)
		assert.NotEqual(t, pid, property(t, "MainPID"))
		assert.Len(t, service.awaitGPUs(t).values("hw_power_watts", "renamed"), 4)
	})

	t.Run("it is started again when it dies", func(t *testing.T) {
		sh(t, `systemctl kill --signal=KILL otelcol-gpu`)
		until(t, "the restart", func() bool { return property(t, "NRestarts") == "1" && property(t, "SubState") == "running" })
		service.awaitGPUs(t)
	})

	t.Run("hidepid hides nothing from it", func(t *testing.T) {
		sh(t, `mount -o remount,hidepid=invisible /proc`)
		restartAfresh(t)
		service.requireBilled(t, 1, "service", "train.service")
	})

	t.Run("process-details", func(t *testing.T) {
		enableAddOn(t, "process-details")
		service.requireDetails(t, 1, "train.service")
		assert.True(t, serviceReads(t, "/proc/1/root/root/secret"), "as its documentation warns")
	})

	t.Run("a purge leaves nothing", func(t *testing.T) {
		sh(t, `dpkg --purge otelcol-gpu`)
		assert.Equal(t, "inactive", property(t, "ActiveState"))
		for _, dir := range []string{"/etc", "/var/lib", "/usr/share"} {
			assert.NoDirExists(t, dir+"/otelcol-gpu")
		}
		assert.NotContains(t, read(t, "/etc/passwd"), "otelcol-gpu")
	})
}
