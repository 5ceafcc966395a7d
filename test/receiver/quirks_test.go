package receiver_test

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func TestDriverQuirks(t *testing.T) {
	noFramebuffer := []string{
		"hw.gpu.memory.*", "nvidia.gpu.memory.*", "nvidia.gpu.bar1.*", "nvidia.gpu.pcie.*",
	}
	const cacheErrors = "ecc.volatile.corrected.l1 = 1\necc.volatile.uncorrected.l1 = 2\necc.volatile.corrected.l2 = 3\necc.volatile.uncorrected.l2 = 4"
	restOfGB10 := figures{"hw.gpu.utilization general": 0.42, "hw.power": 31.5, "nvidia.gpu.process.memory.usage": 30 * 1024 * mib}
	for _, c := range []struct {
		name, scenario, gpu string
		want                figures
		absent              []string
	}{
		{
			"failing v2 memory falls back to v1 without a reservation", "h100", "fault.nvmlDeviceGetMemoryInfo_v2 = UNKNOWN",
			figures{"hw.gpu.memory.usage": (19818 + 479) * mib, "hw.gpu.memory.limit": 81559 * mib},
			[]string{"nvidia.gpu.memory.reserved"},
		},
		{
			"each field has its own status", "h100", "fault.field.82 = NOT_SUPPORTED\nfault.field.173 = INVALID_ARGUMENT\nfault.field.179 = UNKNOWN\nfield.180 = 2",
			figures{"nvidia.gpu.pcie.errors fatal": 2},
			[]string{"hw.temperature memory", "nvidia.gpu.pcie.errors correctable", "nvidia.gpu.pcie.errors non_fatal"},
		},
		{
			"an untouched field is not a zero", "h100", "fault.field.173 = untouched",
			figures{"nvidia.gpu.pcie.errors fatal": 0},
			[]string{"nvidia.gpu.pcie.errors correctable"},
		},
		{
			"a driver that skips preset entries gives its fields", "h100", "fields.skip_preset = 1",
			figures{"nvidia.gpu.pcie.errors correctable": 0, "hw.temperature memory": 55, "nvidia.gpu.nvlink.errors crc": 0},
			nil,
		},
		{
			"ECC fields are not asked for beside NVLink's", "gb200",
			"fields.exclusive = 1\necc.volatile.corrected = 5\nfault.nvmlDeviceGetTotalEccErrors = NOT_SUPPORTED",
			figures{"hw.errors corrected " + gb200First: 5},
			nil,
		},
		{
			"an integer that is typed as a double is read", "h100",
			"fault.field.82 = integer_as_double\nfield.173 = 7\nfault.field.173 = integer_as_double",
			figures{"hw.temperature memory": 55, "nvidia.gpu.pcie.errors correctable": 7},
			nil,
		},
		{"Hopper's older NVLink totals of 0 are no count", "h100", "field.161 = unsupported", nil, []string{"nvidia.gpu.nvlink.errors replay"}},
		{"but an A100's are", "a100", "field.161 = unsupported", figures{"nvidia.gpu.nvlink.errors replay": 0}, nil},
		{
			"power far above the GPU's limit is absent", "rtx4080", "power = 593000\npower.limit = 160000",
			figures{"nvidia.gpu.power.limit": 160},
			[]string{"hw.power", "nvidia.gpu.power.peak"},
		},
		{"a burst above the limit is not", "rtx4080", "power = 300000\npower.limit = 160000", figures{"hw.power": 300, "nvidia.gpu.power.peak": 300}, nil},
		{"nor is a draw above a limit too low to keep", "rtx4080", "power = 90000\npower.limit = 15000", figures{"hw.power": 90}, nil},
		{
			"a clock far above its highest is absent", "h100", "clock.sm = 9000\nclock.video = 1755",
			figures{"nvidia.gpu.clock.frequency video": 1755e6},
			[]string{"nvidia.gpu.clock.frequency sm"},
		},
		{
			"fields are decoded by their type", "h100",
			"field.95 = 5\nfault.field.95 = type 0\nfield.169 = 6\nfault.field.169 = type 6\nfield.173 = 7\nfault.field.173 = type 4\nfault.field.179 = type 99\nfault.field.82 = type 5",
			figures{"nvidia.gpu.pcie.errors replay_rollover": 5, "nvidia.gpu.pcie.errors recovery": 6, "nvidia.gpu.pcie.errors correctable": 7, "hw.temperature memory": 55},
			[]string{"nvidia.gpu.pcie.errors non_fatal"},
		},
		{
			"values out of range are absent", "h100", "utilization.encoder = 101\npstate = 32\ntemperature = 65535\nmemory.used = 900 GiB",
			figures{"hw.gpu.utilization decoder": 0},
			[]string{"hw.gpu.utilization encoder", "nvidia.gpu.performance_state", "hw.temperature gpu", "hw.gpu.memory.usage", "hw.gpu.memory.utilization"},
		},
		{"a short field's all-ones marker is no count", "h100", "field.169 = -1\nfault.field.169 = type 6", nil, []string{"nvidia.gpu.pcie.errors recovery"}},
		{"a marker in the preferred field leaves the reading to the next", "h100", "field.161 = -1\nfield.52 = 8", figures{"nvidia.gpu.nvlink.errors replay": 8}, nil},
		{
			"a junk PID does not make a refused list whole", "h100", "fault.nvmlDeviceGetGraphicsRunningProcesses_v3 = NO_PERMISSION\n[process 0 on 0]",
			figures{"nvidia.gpu.process.memory.usage 4101": 15690 * mib},
			[]string{"nvidia.gpu.process.count"},
		},
		{
			"cache errors are counted by level before Turing", "a100", "architecture = 5\n" + cacheErrors,
			figures{
				"nvidia.gpu.ecc.errors corrected l1_cache": 1, "nvidia.gpu.ecc.errors uncorrected l1_cache": 2,
				"nvidia.gpu.ecc.errors corrected l2_cache": 3, "nvidia.gpu.ecc.errors uncorrected l2_cache": 4,
			},
			nil,
		},
		{
			"and only as SRAM from Turing on", "a100", "architecture = 6\necc.volatile.corrected.sram = 4\n" + cacheErrors,
			figures{"nvidia.gpu.ecc.errors corrected sram": 4},
			[]string{"nvidia.gpu.ecc.errors l1_cache", "nvidia.gpu.ecc.errors l2_cache"},
		},
		{"a margin of zero is a reading", "h100", "temperature.margin = 0", figures{"nvidia.gpu.temperature.margin": 0}, nil},
		{"a margin is signed", "h100", "temperature.margin = -5", figures{"nvidia.gpu.temperature.margin": -5}, nil},
		{
			"a margin is never an absolute limit", "h100", "temperature.shutdown = -8\ntemperature.slowdown = -2\ntemperature.memory_max = 0",
			nil,
			[]string{"hw.temperature.limit"},
		},
		{
			"NVLink 5 is read through its own fields, for as many links as there are", "gb200",
			"nvlink.count = 36\nnvlink.state.35 = 0\nfield.221.35 = 4\nfield.221.0 = 3",
			figures{
				"nvidia.gpu.nvlink.count up " + gb200First: 35, "nvidia.gpu.nvlink.count down " + gb200First: 1,
				"nvidia.gpu.nvlink.errors symbol " + gb200First: 7,
			},
			[]string{"nvidia.gpu.nvlink.errors crc"},
		},
		{
			"a sleeping link is not down", "h100", "nvlink.state.3 = 2",
			figures{"nvidia.gpu.nvlink.count down": 0},
			nil,
		},
		{
			"links are counted without the state field", "h100", "fault.field.165 = NOT_SUPPORTED\nnvlink.count = 12\nnvlink.state.3 = 0",
			figures{"nvidia.gpu.nvlink.count up": 11, "nvidia.gpu.nvlink.count down": 1},
			nil,
		},
		{
			"a latched busy counter stands beside a count of no processes", "a100", "utilization.gpu = 100",
			figures{"hw.gpu.utilization general": 1, "nvidia.gpu.process.count": 0},
			[]string{"nvidia.gpu.process.utilization"},
		},
		{
			"managed memory counts for the device though not for the process", "h100", "memory.used = 60 GiB",
			figures{"hw.gpu.memory.usage": 60 * 1024 * mib, "nvidia.gpu.process.memory.usage 4101": 15690 * mib},
			nil,
		},
		{"unified memory that is unsupported", "gb10", "", restOfGB10, noFramebuffer},
		{"unified memory that reads as zeros", "gb10", "memory.total = 0\nmemory.used = 0", restOfGB10, noFramebuffer},
		{"unified memory that reads as the host's", "gb10", "memory.total = 120 GiB\nmemory.used = 34 GiB", restOfGB10, noFramebuffer},
		{"an integrated part is known without its name", "gb10", "name = Simulated Graphics Device", restOfGB10, noFramebuffer},
		{
			"a real link at generation 1 x1 is reported", "l40s", "pcie.generation = 1\npcie.width = 1",
			figures{"nvidia.gpu.pcie.link.generation current": 1, "nvidia.gpu.pcie.link.width current": 1},
			nil,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := collect(t, c.scenario, "[gpu 0]\n"+c.gpu, "")
			b.expect(t, c.want)
			b.expectNone(t, c.absent...)
		})
	}
}

func TestUnifiedMemoryIsMarked(t *testing.T) {
	assert.Equal(t, "true", collect(t, "gb10", "", "").one(t, "nvidia.gpu.info").attributes["nvidia.gpu.unified_memory"])
}

func TestPartlyImplementedDriverIsUsedAndLoggedOnce(t *testing.T) {
	r := start(t, "gb10", `[gpu 0]
name = Simulated Orin (nvgpu)
compute_capability = 8.7
utilization.gpu = unsupported
fault.nvmlDeviceGetFieldValues = NOT_SUPPORTED
[process 0 on 0]`, "")
	r.skip(2)
	lines := r.logs.Len()
	b := r.skip(3)
	b.expect(t, figures{"nvidia.gpu.driver.status ok": 1, "hw.temperature": 48, "nvidia.gpu.process.count": 1})
	b.expectNone(t, "hw.gpu.utilization general")
	assert.Positive(t, r.logged("left out"))
	assert.Equal(t, lines, r.logs.Len())
}

func TestGuestIsNotAskedAboutThePhysicalGPU(t *testing.T) {
	r := start(t, "l40s", "[gpu 0]\nvirtualization = 2", "")
	b := r.skip(2)
	b.expectNone(t, "nvidia.gpu.remapped_rows")
	b.expect(t, figures{"hw.gpu.memory.usage": 1235 * mib})
	for _, function := range []string{"nvmlDeviceGetRemappedRows", "nvmlDeviceGetPcieThroughput"} {
		assert.Zero(t, r.driver.Stats().Calls(function), function)
	}
}

func TestDriverTextIsValidUTF8(t *testing.T) {
	name := collect(t, "h100", "[gpu 0]\nname = Simulated \xff\xfe GPU", "").one(t, "nvidia.gpu.info").attributes["hw.name"]
	assert.True(t, utf8.ValidString(name), "%q", name)
	assert.Contains(t, name, "Simulated")
}

func TestFactThatAlwaysFailsIsGivenUp(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\nfault.nvmlDeviceGetSerial = 14", "")
	assert.True(t, r.skip(8).has("hw.power"))
	assert.EqualValues(t, 5, r.driver.Stats().Calls("nvmlDeviceGetSerial"))
}

func TestMIGDeviceWithAFactThatAlwaysFailsHasActivity(t *testing.T) {
	for _, code := range []string{"UNKNOWN", "NO_PERMISSION"} {
		t.Run(code, func(t *testing.T) {
			r := start(t, "h100-mig", "[driver]\nfault.nvmlDeviceGetName = "+code, "collection_interval: 150ms")
			assert.NotEmpty(t, r.skip(3).distinct("nvidia.gpu.activity", "hw.id"))
		})
	}
}

func TestFieldThatWasLeftUntouchedIsAskedForAgain(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\nfault.field.173 = untouched\nfault.field.91 = untouched", "")
	r.next().expectNone(t, "nvidia.gpu.pcie.errors correctable", "nvidia.gpu.nvlink.*")
	r.change("").expect(t, figures{"nvidia.gpu.pcie.errors correctable": 0, "nvidia.gpu.nvlink.count up": 18})
	assert.Zero(t, r.logged("driver call failed"))
}

func TestPowerIsBoundedByTheLimitInForce(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\npower = 593000\npower.limit = 160000", "metrics: {nvidia.gpu.power.limit: {enabled: false}}")
	r.skip(3).expectNone(t, "hw.power", "nvidia.gpu.power.peak", "hw.energy")
	r.change("[gpu 0]\npower = 593000").expect(t, figures{"hw.power": 593, "nvidia.gpu.power.peak": 593})
	assert.InEpsilon(t, 593, r.growth("hw.energy"), 0.25)
}
