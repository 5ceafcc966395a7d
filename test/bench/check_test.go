package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// BenchmarkCheck is the time of a whole run of gpuwatch check on eight GPUs: beside a Collector, and with none.
func BenchmarkCheck(b *testing.B) {
	root, directory := usual.host(b), b.TempDir()
	to := newSink(b)
	run(b, collector(b, usual.driver(b, ""), *binary, receiverConfig(root, 10*time.Second), to.pipeline("metrics", "nvidia_gpu"),
		fmt.Sprintf("receivers: {nvidia_gpu: {initial_delay: 0s, state_directory: %q}}", directory)))
	to.await(b, 1)

	timeRuns := func(b *testing.B, runs int, directory string) *sim.Driver {
		b.Helper()
		driver, ms := usual.driver(b, ""), make([]float64, runs)
		var cmd *exec.Cmd
		for i := range ms {
			cmd = gpuwatch(b, driver, root, "check", "--state-directory", directory)
			began := time.Now()
			line, err := cmd.Output()
			ms[i] = time.Since(began).Seconds() * 1e3
			require.NoError(b, err, string(line))
			require.Regexp(b, "^fit: 8 GPUs", string(line))
		}
		slices.Sort(ms)
		b.ReportMetric(ms[runs/2], "median-ms")
		b.ReportMetric(ms[runs-1], "slowest-ms")
		b.ReportMetric((cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()*1e3, "cpu-ms")
		b.ReportMetric(0, "ns/op")
		return driver
	}
	b.Run("collector", func(b *testing.B) { require.Zero(b, timeRuns(b, 101, directory).Stats().Calls("*")) })
	b.Run("alone", func(b *testing.B) { require.Positive(b, timeRuns(b, 11, "").Stats().Calls("*")) })
}
