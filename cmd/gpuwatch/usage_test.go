//go:build linux

package main

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

var arrayTask = device.WorkloadIdentity{
	Kind: device.WorkloadSlurmJob, ID: "5", SlurmJob: "5", User: "ada",
	JobDetails: device.JobDetails{JobName: "=fit\x1b[2J", Account: "physics", Partition: "gpu", ArrayID: "3_1"},
}

// recordQuarter records a workload that has a MIG device of a quarter of a GPU, from one second of the night to another.
// who is given the second.
func recordQuarter(t *testing.T, directory, receiver string, from, to int, who func(int) device.WorkloadIdentity) {
	t.Helper()
	recorder := history.NewRecorder(func() {}, func(err error) { t.Error(err) })
	gpu := device.Identity{Key: "GPU-a", Model: "Acme 1", BusID: "00000000:18:00.0"}
	mig := gpu
	mig.Key, mig.Kind, mig.Parent = "MIG-a", device.MIG, gpu.Key
	for second := from; second <= to; second += 10 {
		has := func(who device.WorkloadIdentity, on device.Key, share float64) device.Workload {
			seconds := share * float64(second-from)
			spent := device.Spent{GPUTime: device.Some(seconds), Energy: device.Some(400 * seconds)}
			holding := device.Holding{Device: on, Since: atSecond(from), Spent: spent, Current: on == mig.Key}
			return device.Workload{WorkloadIdentity: who, Holdings: []device.Holding{holding}}
		}
		nobody := device.WorkloadIdentity{Kind: device.WorkloadUnattributed, ID: "unattributed"}
		recorder.Collected(&device.Snapshot{
			Time: atSecond(second), Devices: []device.Device{{Identity: gpu}, {Identity: mig}},
			Workloads: []device.Workload{has(who(second), mig.Key, 0.25), has(nobody, gpu.Key, 0.75)},
		})
	}
	recorder.Stopping()
	require.NoError(t, recorder.Flush(openFolder(t, directory, receiver).Private()))
}

func alwaysTheTask(int) device.WorkloadIdentity { return arrayTask }

func TestUsageAsATableAndAsCSV(t *testing.T) {
	directory := t.TempDir()
	recordQuarter(t, directory, "gpu", 0, 7200, alwaysTheTask)
	args := append([]string{"usage", "--state-directory", directory, "--gpu-price", "€2", "--kwh-price", "0,50"}, between(0, 14400)...)
	table, stderr, err := run(t, nil, args...)
	require.NoError(t, err)
	assert.Empty(t, stderr)
	assert.Contains(t, table, "No data for 50.0% of it, or 2.00 GPU-hours")
	assert.Contains(t, table, `
A GPU-hour of Acme 1 costs 2.00 €.
A kWh costs 0.50 €.

KIND       WORKLOAD  NAME          GPU-HOURS  BUSY  IDLE  UNMEASURED   kWh  COST €
slurm_job  5         =fit�[2J 3_1       0.50   N/A   N/A        0.50  0.20    1.10
(nobody)   -         -                  1.50   N/A   N/A         N/A  0.60    3.30
Total                                   2.00   N/A   N/A        0.50  0.80    4.40
`)
	text, stderr, err := run(t, nil, append(args, "-o", "csv", "--by", "account,workload")...)
	require.NoError(t, err)
	assert.Contains(t, text, "\nheld,physics,slurm_job,5,'=fit�[2J 3_1,0.5,,,0.5,0.2,1.1,,,,,\nunallocated,,,,,1.5,,,,0.6,3.3,,,,,\n")
	assert.Contains(t, stderr, "No data for 50.0%")
}

func TestAGPUThatTwoReceiversReadCountsOnce(t *testing.T) {
	directory := t.TempDir()
	recordQuarter(t, directory, "one", 0, 7200, alwaysTheTask)
	recordQuarter(t, directory, "other", 5400, 10800, alwaysTheTask)
	r := usageIn(t, directory, between(0, 10800)...)
	assert.InDelta(t, 3, r.Total["gpu_hours"], 1e-6)
	assert.Equal(t, 1, r.Coverage.GPUs)
	assert.Zero(t, r.Coverage.Ratio)
}

func TestAJobIsAllInTheAccountThatTheControllerNamesLater(t *testing.T) {
	for _, namedAt := range []int{30, 5000} {
		directory := t.TempDir()
		recordQuarter(t, directory, "gpu", 0, 7200, func(second int) (who device.WorkloadIdentity) {
			if who = arrayTask; second < namedAt {
				who.JobDetails = device.JobDetails{}
			}
			return who
		})
		r := usageIn(t, directory, "--by", "account")
		require.Len(t, r.Rows, 2)
		assert.Equal(t, "physics", r.Rows[0]["account"], namedAt)
		assert.InDelta(t, 0.5, r.Rows[0]["gpu_hours"], 1e-6)
	}
}

func TestADamagedLineIsToldOfAndCostsNoHours(t *testing.T) {
	directory := t.TempDir()
	recordQuarter(t, directory, "gpu", 0, 10800, alwaysTheTask)
	path := filepath.Join(directory, "state/gpu/private/history/totals-00000001.jsonl")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(content), `"user":"ada"`, `"user":"eve"`, 1)), 0o600))
	r := usageIn(t, directory, between(0, 10800)...)
	assert.InDelta(t, 3, r.Total["gpu_hours"], 1e-6)
	assert.Contains(t, strings.Join(r.Notes, " "), "damaged lines were skipped: 1")
}

func TestALostFileAndDroppedRecordsAreToldOf(t *testing.T) {
	directory := t.TempDir()
	recordQuarter(t, directory, "gpu", 0, 7200, alwaysTheTask)
	folder, header := filepath.Join(directory, "state/gpu/private/history"), `{"format":"otelcol-gpu/history","version":1}`+"\n"
	drop := fmt.Appendf(nil, `{"time":%q,"kind":"dropped","count":3}`, atSecond(3600).Format(time.RFC3339))
	drop = fmt.Appendf([]byte(header), `{"crc32":%d,"record":%s}`+"\n", crc32.ChecksumIEEE(drop), drop)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "health-00000009.jsonl"), drop, 0o600))
	assert.Contains(t, strings.Join(usageIn(t, directory, between(0, 7200)...).Notes, " "), "did not take all records")
	assert.Empty(t, usageIn(t, directory, between(3600, 7200)...).Notes)

	require.NoError(t, os.WriteFile(filepath.Join(folder, "totals-00000003.jsonl"), []byte(header), 0o600))
	assert.Contains(t, strings.Join(usageIn(t, directory, between(3600, 7200)...).Notes, " "), "totals-00000002.jsonl: file does not exist")
}

func TestAHistoryFromBeforeUnallocatedTimeIsReadWithANote(t *testing.T) {
	const record = `{"time":%q,"workload":{"kind":"unattributed","id":"unattributed"},"holdings":[{"device":{"id":"GPU-a"},` +
		`"since":%q,"gpu_seconds":null,"busy_seconds":null,"energy_joules":%d}]}`
	directory, file := t.TempDir(), `{"format":"otelcol-gpu/history","version":1}`+"\n"
	for _, second := range []int{0, 3600, 7200, 36000} {
		line := fmt.Appendf(nil, record, atSecond(second).Format(time.RFC3339), nightStart.Format(time.RFC3339), 100*second)
		file += fmt.Sprintf(`{"crc32":%d,"record":%s}`+"\n", crc32.ChecksumIEEE(line), line)
	}
	private := openFolder(t, directory, "gpu").Private()
	require.NoError(t, private.Mkdir("history", 0o700))
	require.NoError(t, private.WriteFile("history/totals-00000001.jsonl", []byte(file), 0o600))
	r := usageIn(t, directory, between(0, 36000)...)
	assert.InDelta(t, 1, r.Total["energy_kwh"], 1e-6)
	assert.InDelta(t, 8, r.Coverage.Hours, 1e-6)
	assert.Contains(t, strings.Join(r.Notes, " "), "before the Collector counted the hours that nobody held")
}

func TestUsageSaysWhatItCannotDo(t *testing.T) {
	stdout, stderr, err := run(t, nil, "usage", "yesterday")
	require.NoError(t, err)
	assert.Contains(t, stdout, "There is no data for this period.")
	assert.Contains(t, stderr, "No Collector has kept state in")
	for args, says := range map[string]string{
		"--by label:team": "needs --prometheus", "--by team": "label:team", "last fortnight": "such as 90m", "-o yaml": "json or csv",
		"--kwh-price 30c": "such as 2.50", "--kwh-price 30CTS": "no currency",
		"--prometheus=": "is empty", "--since=": "is empty", "--until=": "is empty", "--workload=": "is empty", "--by=": "is empty",
		"--prometheus-http-config f": "needs --prometheus", "--prometheus http://127.0.0.1:0 --state-directory d": "for this node",
	} {
		_, _, err := run(t, nil, append([]string{"usage"}, strings.Fields(args)...)...)
		require.ErrorContains(t, err, says, args)
	}
}

func TestProgressIsShownOnlyOnceAQueryIsLong(t *testing.T) {
	var out strings.Builder
	p := &progressLine{out: &out, shown: time.Now()}
	p.show(1, 9)
	p.shown = p.shown.Add(-time.Minute)
	p.show(2, 9)
	p.show(3, 9)
	p.finish()
	assert.Equal(t, "gpuwatch: asking Prometheus: 2 of 9\n", out.String())
}

func TestReportsAndTheHistoryNameWorkloadsAsPeopleKnowThem(t *testing.T) {
	container := device.WorkloadIdentity{Kind: device.WorkloadContainer, ID: strings.Repeat("3f", 32), ContainerName: "vllm"}
	src := editing(func(_ int, s *device.Snapshot) {
		for _, who := range []device.WorkloadIdentity{
			arrayTask, container,
			{Kind: device.WorkloadContainer, ID: "inference-alpha", ContainerName: "inference-alpha"},
			{Kind: device.WorkloadPBSJob, ID: "12.head", User: "ada"},
		} {
			holdings := []device.Holding{{Device: "GPU-a", Current: true}}
			s.Workloads = append(s.Workloads, device.Workload{WorkloadIdentity: who, Holdings: holdings})
		}
	})
	const task = "slurm_job 5 =fit�[2J 3_1 (ada, account physics) "
	table, _, err := run(t, src, "--once")
	require.NoError(t, err)
	for _, title := range []string{task, "container 3f3f3f3f3f3f vllm ", "container inference-alpha  ", "pbs_job 12.head (ada) "} {
		assert.Contains(t, table, title)
	}
	assert.Equal(t, "vllm", reportOf(t, src, "--workload", "vllm").Workloads[0].ContainerName)
	assert.Equal(t, "physics", reportOf(t, src, "--workload", "3").Workloads[0].Account, "an array is named by its id")

	directory := t.TempDir()
	recordQuarter(t, directory, "gpu", 0, 60, alwaysTheTask)
	for format, says := range map[string]string{"table": task, "csv": ",'=fit�[2J,3_1,physics,gpu", "json": `"account": "physics"`} {
		text, _, err := run(t, nil, "history", "--state-directory", directory, "--workload", "3_1", "-o", format)
		require.NoError(t, err)
		assert.Contains(t, text, says)
	}
}
