package receiver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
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
		"fabric.health = 1":          "ok",
		"fabric.state = 1":           "ok", // until it has taken five minutes
		"fabric.state = 2":           "ok", // likewise
		"fabric.status = 3":          "degraded",
		"fabric.health_mask = 0xAA":  "ok",
		"fabric.health = 2":          "degraded",
		"fabric.health = 3":          "degraded",
		"fabric.status = 999":        "degraded",
		"fabric.health_mask = 0x01":  "degraded",
		"fabric.health_mask = 0x10":  "degraded",
		"fabric.health_mask = 0x04":  "degraded",
		"fabric.health_mask = 0x40":  "degraded",
		"fabric.health_mask = 0x1AA": "ok",
		"fabric.health_mask = 0x4AA": "degraded",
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

func TestFabricIsReadThroughTheCallOfR535(t *testing.T) {
	const r535 = "[gpu 0]\nfault.nvmlDeviceGetGpuFabricInfoV = FUNCTION_NOT_FOUND\n"
	r := start(t, "h100", r535, "")
	r.next().expect(t, figures{"hw.status ok": 1})
	r.change(r535+"fabric.status = 3").expect(t, figures{"nvidia.gpu.health.condition fabric_unhealthy": 1})
}

// The verdict that follows five minutes of joining is tested in internal/health.
func TestFabricThatHasNotStartedIsAwaitedOnlyWhereItIsNeeded(t *testing.T) {
	for scenario, want := range map[string]device.Fabric{"h100": device.FabricJoining, "gb200": device.FabricUnused} {
		t.Run(scenario, func(t *testing.T) {
			simulate(t, scenario, "[gpu 0]\nfabric.state = 1")
			binding := nvml.New(library(t))
			require.NoError(t, binding.Init())
			defer binding.Shutdown()
			handle, err := binding.GPU(0, nil)
			require.NoError(t, err)
			var out device.ResultWriter
			require.NoError(t, handle.Read(device.SetOf(device.FabricHealth), &out))
			result := out.Result()
			assert.Equal(t, device.Some(float64(want)), result.Opt(device.FabricHealth))
		})
	}
}

func TestLinkThatIsClosedToTrafficIsDown(t *testing.T) {
	r := start(t, "h100", "", "")
	r.next()
	r.change("[gpu 0]\nnvlink.state.3 = 3").expect(t, figures{
		"nvidia.gpu.nvlink.count up": 17, "nvidia.gpu.nvlink.count down": 1, "nvidia.gpu.health.condition nvlink_down": 1,
	})
}

func TestMIGModeExcusesOnlyTheLinksThatLeadToIt(t *testing.T) {
	const (
		direct = "[gpu 0-7]\nnvlink.remote_type = 0\nfabric.state = 0\n"
		// GPU 0 is bridged to GPU 1, and GPU 2 to GPU 3.
		bridged = direct + "[gpu 1]\nnvlink.remote = 00000000:18:00.0\n[gpu 3]\nnvlink.remote = 00000000:3A:00.0\n"
		mig     = "[gpu 0]\nmig.mode = 1\nnvlink.state = 0\n"
		oneDown = "[gpu 1]\nnvlink.state.7 = 0\n"
		allDown = "[gpu 1]\nnvlink.state = 0\n"
	)
	for name, c := range map[string]struct {
		machine, change string
		down            []string
	}{
		"the peer":                 {bridged, mig + allDown, nil},
		"the peer, and not others": {bridged, mig + allDown + "[gpu 3]\nnvlink.state = 0", []string{"3"}},
		"no MIG":                   {bridged, allDown, []string{"1"}},
		"a mesh":                   {bridged + "[gpu 1]\nnvlink.remote.8 = 00000000:3A:00.0\n", mig + oneDown, nil},
		"another link of a mesh":   {bridged + "[gpu 1]\nnvlink.remote.7 = 00000000:3A:00.0\n", mig + oneDown, []string{"1"}},
		"the host's address":       {direct + "[gpu 1]\nnvlink.remote = 00000000:EE:00.0\n", mig + oneDown, nil},
		"no address, every link":   {direct, mig + allDown, nil},
		"no address, one link":     {direct, mig + oneDown, []string{"1"}},
		"a switch":                 {"", mig + allDown, []string{"1"}},
	} {
		t.Run(name, func(t *testing.T) {
			// A new MIG mode takes a new connection, on which the links that are down cannot say where they lead.
			machine := "[gpu 0-7]\n" + unseen() + c.machine
			assert.Empty(t, collect(t, "h100x8", machine, "").notOK())
			var down []string
			for _, id := range collect(t, "h100x8", machine+c.change, "").notOK() {
				down = append(down, id[len(id)-1:])
			}
			assert.Equal(t, c.down, down)
		})
	}
}

func TestOnlyNewErrorsOfALinkDegradeItsGPU(t *testing.T) {
	old := "[gpu 0]\nfield.161.2 = 255000\n" + unseen()
	r := start(t, "h100", old, "")
	b := r.skip(2)
	b.expect(t, figures{"hw.status ok": 1, "nvidia.gpu.nvlink.link.errors": 255000, "nvidia.gpu.nvlink.link.errors replay 2": 255000})
	b.expectNone(t, "nvidia.gpu.nvlink.link.up", "nvidia.gpu.nvlink.link.io")
	r.change(old+"field.163.11 = 5000").expect(t, figures{
		"hw.status degraded": 1, "nvidia.gpu.health.condition nvlink_errors": 1, "nvidia.gpu.nvlink.link.errors crc 11": 5000,
	})
}

func TestBlackwellsLinksHaveEveryKindOfErrorAndTheirRatios(t *testing.T) {
	lines, want := "[gpu 0]\nfield.220.4 = 0x30F\nfield.222.4 = 0x112\nfield.231 = 1\nfield.232 = 2\nfield.233.1 = 3\n", figures{
		"nvidia.gpu.c2c.errors crc": 5, "nvidia.gpu.c2c.errors replay": 10, "nvidia.gpu.c2c.errors replay_back_to_back": 3, "hw.status ok": 1,
	}
	for field, kind := range map[int]string{
		206: "malformed_packet", 207: "buffer_overrun", 208: "receive", 209: "remote", 210: "general", 211: "link_integrity",
		214: "recovery_failed", 215: "recovery", 219: "effective", 221: "symbol",
	} {
		lines += fmt.Sprintf("field.%d.4 = %d\n", field, field)
		want["nvidia.gpu.nvlink.link.errors 4 "+kind] = float64(field)
	}
	b := start(t, "gb200", lines+"[gpu 1]\nremove = true", "").skip(2)
	b.expect(t, want)
	assert.InEpsilon(t, 3e-15, b.one(t, "nvidia.gpu.nvlink.link.bit_error_ratio effective").value(), 1e-9)
	assert.InEpsilon(t, 1e-18, b.one(t, "nvidia.gpu.nvlink.link.bit_error_ratio symbol").value(), 1e-9)
}

func TestBytesOfEachLinkStartAtZero(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\nfield.138 = 500", "metrics: {nvidia.gpu.nvlink.link.io: {enabled: true}}")
	assert.Len(t, r.next().find("nvidia.gpu.nvlink.link.io"), 36)
	r.change("[gpu 0]\nfield.138 = 500\nfield.138.5 = 503").expect(t, figures{
		"nvidia.gpu.nvlink.link.io transmit 5": 3 * 1024, "nvidia.gpu.nvlink.link.io transmit 6": 0, "nvidia.gpu.nvlink.io transmit": 3 * 1024,
	})
}

func TestGPUWithNoLinkBesideSevenWithAllIsNotOK(t *testing.T) {
	b := collect(t, "h100x8", "[gpu 0-7]\n"+unseen()+"[gpu 2]\nnvlink.state = 0", "")
	require.Len(t, b.notOK(), 1)
	assert.Len(t, b.find("nvidia.gpu.nvlink.link.up"), 18)
	b.expect(t, figures{"nvidia.gpu.health.condition nvlink_down": 1, "nvidia.gpu.nvlink.link.up 17 " + b.notOK()[0]: 0})
}

func TestFlagsOfMemoryAndFirmwareAreReadInTheFirstCollection(t *testing.T) {
	lines, conditions := "[gpu 0-7]\n"+unseen(), figures{}
	for gpu, c := range [][2]string{
		{"repair.unrepairable", "memory_unrepairable"},
		{"repair.channel_pending", "repair_pending"},
		{"repair.tpc_pending", "repair_pending"},
		{"ecc.sram_threshold_exceeded", "sram_errors"},
		{"remapped.banks.none", "spare_rows_exhausted"},
		{"inforom.corrupt", "inforom_corrupt"},
	} {
		lines += fmt.Sprintf("[gpu %d]\n%s = 1\n", gpu, c[0])
		conditions[c[1]]++
	}
	b := collect(t, "h100x8", lines+"[gpu 6]\nremapped.banks.low = 3\necc.aggregate.uncorrected.sram = 9", "")
	assert.Len(t, b.notOK(), 6)
	for condition, count := range conditions {
		assert.Len(t, b.find("nvidia.gpu.health.condition "+condition), int(count), condition)
	}
}
