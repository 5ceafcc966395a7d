package smidump_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
	"github.com/otelcol-gpu/otelcol-gpu/test/smidump"
)

// fixture returns a dump of testdata, with pairs of old and new text replaced.
func fixture(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".xml")
	require.NoError(t, err)
	for i := 0; i < len(replacements); i += 2 {
		require.Contains(t, string(data), replacements[i])
	}
	return strings.NewReplacer(replacements...).Replace(string(data))
}

func convert(t *testing.T, dump string) smidump.Scenario {
	t.Helper()
	scenario, err := smidump.Convert(strings.NewReader(dump))
	require.NoError(t, err)
	return scenario
}

// The figures that the receiver reports are held against the dumps in test/receiver. These are the others.
func TestKeysThatAreNoMetric(t *testing.T) {
	for name, c := range map[string]struct {
		dump string
		want []string
	}{
		"470": {fixture(t, "driver-470"), []string{
			"cuda_version = 11040", "architecture = 5", "event_types = 0x1F", "virtualization = 0", "field.189 = 250000",
			"field.31 = 0", "ecc.aggregate.corrected.l2 = 13", "type = mps compute", "type = compute graphics",
			"fabric.state = unsupported", "field.230 = unsupported",
		}},
		"615": {fixture(t, "driver-615"), []string{
			"cuda_version = 13040", "event_types = 0xC01F", "virtualization = 1", "field.230 = 0", "field.185.1 = 301500",
			"field.193 = -8", "field.194 = -2", "field.196 = 0", "field.269 = 3000", "field.270 = 4000", "field.271 = 5000",
			"fabric.state = 3", "fabric.status = 0", "fabric.clique = 32766", "fabric.health = 1", "fabric.health_mask = 0x4122",
			"fabric.cluster = 61500000-0000-4000-8000-0000000000c1", "[process 4101 on 1.1]",
			`name = "NVIDIA H100 80GB HBM3 MIG 1c.3g.40gb"`, `name = "NVIDIA H100 80GB HBM3 MIG 1g.20gb"`,
		}},
		"repairs": {fixture(t, "driver-615", "</ecc_errors>", "<channel_repair_pending>No</channel_repair_pending>"+
			"<tpc_repair_pending>Yes</tpc_repair_pending><unrepairable_memory>Yes</unrepairable_memory></ecc_errors>",
			"</remapped_rows>", "<row_remapper_histogram><row_remapper_histogram_none>2 bank(s)</row_remapper_histogram_none>"+
				"</row_remapper_histogram></remapped_rows>"), []string{
			"repair.channel_pending = 0", "repair.tpc_pending = 1", "repair.unrepairable = 1", "remapped.banks.none = 2",
		}},
		"early 535": {fixture(t, "driver-615", "615.23", "535.54.03", "average_power_draw", "power_draw"), []string{
			"process_entry_size = 32", "power = 98480", "field.251 = 3000",
		}},
		"sick": {fixture(t, "driver-615", "action>None", "action>Drain and Reset", "Success", "Not Supported", "Full", "Degraded",
			"Healthy", "Limited Capacity", "30 C", "GPU requires reset", "98.48 W", "GPU is lost", "99.17 W", "GPU is lost"), []string{
			"field.230 = 4", "fabric.status = 3", "fabric.health = 3", "fabric.health_mask = 0x4121",
			"fault.nvmlDeviceGetTemperature* = 16", "fault.nvmlDeviceGetPowerUsage = 15",
		}},
	} {
		scenario := convert(t, c.dump)
		assert.Subset(t, strings.Split(scenario.Text, "\n"), c.want, name)
		assert.Empty(t, scenario.Warnings, name)
	}
}

func TestOmittedSymbolsFollowTheDriver(t *testing.T) {
	assert.Equal(t, sim.Omitted(t, "driver-470"), convert(t, fixture(t, "driver-470")).Omitted)
	assert.Equal(t, []string{
		"nvmlDeviceGetGpuFabricInfoV", "nvmlDeviceGetMarginTemperature", "nvmlDeviceGetMemoryLimits_v1", "nvmlDeviceGetRepairStatus",
		"nvmlDeviceGetTemperatureV", "nvmlDeviceGetUnrepairableMemoryFlag_v1",
	}, convert(t, fixture(t, "driver-615", "615.23", "535.261.03")).Omitted)
	assert.Empty(t, convert(t, fixture(t, "driver-615")).Omitted)
}

func TestPlaceholdersAreUnsupportedAndOtherWordsAreWarnedOf(t *testing.T) {
	for text, warnings := range map[string]int{
		"N/A": 0, "[N/A]": 0, "": 0, "Unknown Error": 0, "Not Supported": 0, "Insufficient Permissions": 0,
		"Requested functionality has been deprecated": 0, "Warm": 1,
	} {
		scenario := convert(t, fixture(t, "driver-470", "61 C", text))
		assert.Contains(t, scenario.Text, "\ntemperature = unsupported\n", text)
		assert.Len(t, scenario.Warnings, warnings, text)
	}
}

func TestGPUsThatShareAUUIDStayApart(t *testing.T) {
	scenario := convert(t, fixture(t, "driver-615", "000000000001</uuid>", "000000000000</uuid>"))
	assert.Equal(t, 1, strings.Count(scenario.Text, "GPU-61500000-0000-4000-8000-000000000000"))
	assert.Len(t, scenario.Warnings, 1)
}

func TestDumpWorksHoweverItWasSaved(t *testing.T) {
	clean := fixture(t, "driver-470")
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	for name, dump := range map[string]string{
		"CRLF": crlf, "BOM": "\uFEFF" + clean, "PowerShell": utf16, "one line": strings.ReplaceAll(clean, "\n", ""),
		"prompts":           "<me@node> $ nvidia-smi -q -x\nWARNING: infoROM is corrupted at gpu 0000:3B:00.0\n" + clean + "<me@node> $ ",
		"a loop":            clean + fixture(t, "driver-615"),
		"odd process names": fixture(t, "driver-470", "python", "a&b <c> \xff\x1b\n"),
	} {
		assert.Equal(t, convert(t, clean), convert(t, dump), name)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	clean := fixture(t, "driver-470")
	sixLines, _, _ := strings.Cut(clean, "<cuda_version>")
	for dump, want := range map[string]string{
		" \n":                "it is empty",
		clean[:12]:           "cut short: it ends before <nvidia_smi_log>",
		sixLines:             "cut short: it ends at line 6",
		clean[len(clean)/2:]: "cut short: its beginning",
		"\n==============NVSMI LOG==============\n\nTimestamp : now\n":          "the text that `nvidia-smi -q` prints; add -x",
		"Failed to initialize NVML: Driver/library version mismatch\n":          `an error of nvidia-smi: "Failed to initialize NVML: Driver/library version mismatch"`,
		"name, power.draw [W]\nTesla T4, 9.5 W\n":                               `not XML: it begins with "name, power.draw [W]"`,
		`<?xml version="1.0"?><project><name/></project>`:                       "its root is <project>",
		"<nvidia_smi_log></nvidia_smi_log>":                                     "it lists no GPU",
		"<nvidia_smi_log>" + strings.Repeat("<gpu/>", 81) + "</nvidia_smi_log>": "81 GPUs",
		"$ prompt\n" + fixture(t, "driver-470", "</cuda_version>", "</cuda>"):   "syntax error on line 7",
		fixture(t, "driver-470", "187.25 W", "187,25 W"):                        `gpu 0: power_readings/power_draw is "187,25 W"`,
		fixture(t, "driver-470", "1300 MiB", "1 GiB"):                           `fb_memory_usage/used is "1 GiB"`,
	} {
		_, err := smidump.Convert(strings.NewReader(dump))
		assert.ErrorContains(t, err, want)
	}
}

func TestEndlessInputIsRefused(t *testing.T) {
	zeros, err := os.Open("/dev/zero")
	require.NoError(t, err)
	defer zeros.Close()
	_, err = smidump.Convert(io.MultiReader(strings.NewReader("<nvidia_smi_log>"), zeros))
	require.ErrorContains(t, err, "over 16 MiB")
}
