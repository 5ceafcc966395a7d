package receiver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLinkThatStopsAnsweringIsDownAndKeepsItsErrors(t *testing.T) {
	const errors = "[gpu 0]\nfield.161 = 2\n"
	const silent = errors + "nvlink.state.3 = unsupported\nfield.161.3 = unsupported\n"
	want := figures{"nvidia.gpu.nvlink.count up": 17, "nvidia.gpu.nvlink.count down": 1, "nvidia.gpu.nvlink.errors replay": 36}
	r := start(t, "h100", errors, "")
	r.next().expect(t, figures{"nvidia.gpu.nvlink.count up": 18, "nvidia.gpu.nvlink.errors replay": 36})
	r.change(silent).expect(t, want)

	// A moment in which the GPU is found but gives no reading changes nothing.
	r.change(silent+"fault.* = UNKNOWN\nfault.nvmlDeviceGetHandleByIndex* = none\nfault.nvmlDeviceGetUUID = none").expectNone(t, "nvidia.gpu.nvlink.*")
	r.change(silent).expect(t, want)
}

func TestLinkThatIsSilentAfterAResetBringsNoOldCounts(t *testing.T) {
	const sent = "nvidia.gpu.nvlink.io transmit"
	r := start(t, "h100", "[gpu 0]\nfield.138 = 1000000\nfield.161 = 2", "")
	r.next().expect(t, figures{sent: 0, "nvidia.gpu.nvlink.errors replay": 36})
	r.change("[gpu 0]\nfield.138 = 1\nfield.138.3 = unsupported\nfield.161.3 = unsupported").expect(t, figures{sent: 17 * 1024, "nvidia.gpu.nvlink.errors replay": 0})
}

func TestErrorCountStaysWithTheFieldThatFirstGaveIt(t *testing.T) {
	const both = "[gpu 0]\nfield.161 = 2\nfield.52 = 8\n"
	r := start(t, "h100", both+"fault.field.161 = UNKNOWN", "")
	r.next().expect(t, figures{"nvidia.gpu.nvlink.errors replay": 8})
	r.change(both).expect(t, figures{"nvidia.gpu.nvlink.errors replay": 8})
}

func TestRefusedLinkCountIsAskedForAgain(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\nfault.field.91 = NO_PERMISSION", "")
	r.next().expectNone(t, "nvidia.gpu.nvlink.*")
	r.change("").expect(t, figures{"nvidia.gpu.nvlink.count up": 18})
}

func TestFabricHealth(t *testing.T) {
	for lines, state := range map[string]string{
		"fabric.health = 1":         "ok",
		"fabric.state = 1":          "ok",
		"fabric.state = 2":          "ok", // until it has taken five minutes
		"fabric.health_mask = 0xAA": "ok",
		"fabric.health = 2":         "degraded",
		"fabric.health = 3":         "degraded",
		"fabric.status = 999":       "degraded",
		"fabric.health_mask = 0x01": "degraded",
		"fabric.health_mask = 0x10": "degraded",
	} {
		t.Run(lines, func(t *testing.T) {
			b := collect(t, "h100", "[gpu 0]\n"+lines, "")
			b.expect(t, figures{"hw.status " + state: 1})
			assert.Equal(t, state != "ok", b.has("nvidia.gpu.health.condition fabric_unhealthy"))
		})
	}
}

func TestFabricThatStartsOverIsNotYetHealthy(t *testing.T) {
	const condition = "nvidia.gpu.health.condition fabric_unhealthy"
	r := start(t, "h100", "[gpu 0]\nfabric.health = 2", "")
	r.next().expect(t, figures{condition: 1})
	r.change("[gpu 0]\nfabric.state = 1").expect(t, figures{condition: 1})
	r.change("[gpu 0]\nfabric.state = 2").expect(t, figures{condition: 1})
	r.change("").expect(t, figures{condition: 0})
}
