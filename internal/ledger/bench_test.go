package ledger

import (
	"encoding/json"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// BenchmarkObserve is a collection on eight GPUs whose processes are already known, eight to a pod.
func BenchmarkObserve(b *testing.B) {
	for _, count := range []int{0, 64, 640} {
		b.Run(fmt.Sprint("processes=", count), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as otelcol-gpu runs
			h := newTree(b)
			usages := make([][]device.Usage, 8)
			for i := range count {
				h.pod(i+1, fmt.Sprint("p", i/8))
				usages[i*8/count] = append(usages[i*8/count], using(i+1, float64(i%13), 0.01))
			}
			var devices []device.Device
			for n := range usages {
				devices = append(devices, metered(gpuWith(n, usages[n]...), 0, 0))
			}
			tracker, second := h.tracker(testConfig()), 0.0
			observe(tracker, second, devices...)
			b.ReportAllocs()
			for b.Loop() {
				second += 10
				observe(tracker, second, devices...)
			}
		})
	}
}

// busyTracker has seen this many processes on eight GPUs, in this many pods.
func busyTracker(b *testing.B, processes, pods int) (*tree, *Tracker) {
	b.Helper()
	h, usages := newTree(b), make([][]device.Usage, 8)
	for i := range processes {
		h.pod(i+1, fmt.Sprint("p", i*pods/processes))
		usages[i*8/processes] = append(usages[i*8/processes], using(i+1, 1, 0.0137))
	}
	tracker := h.tracker(testConfig())
	for _, second := range []float64{0, 10.001, 20.003} {
		var devices []device.Device
		for n := range usages {
			gpu := metered(gpuWith(n, usages[n]...), second, 0.77)
			gpu.Key = device.Key(fmt.Sprintf("GPU-51a08100-0000-4000-8000-%012d", n))
			devices = append(devices, gpu)
		}
		observe(tracker, second, devices...)
	}
	return h, tracker
}

func BenchmarkSave(b *testing.B) {
	for _, pods := range []int{8, 64} {
		b.Run(fmt.Sprint("processes=64/pods=", pods), func(b *testing.B) {
			_, tracker := busyTracker(b, 64, pods)
			b.ReportAllocs()
			for b.Loop() {
				text, err := json.Marshal(tracker.Save())
				require.NoError(b, err)
				b.SetBytes(int64(len(text)))
			}
		})
	}
}

// BenchmarkRestore includes the decoding.
func BenchmarkRestore(b *testing.B) {
	h, tracker := busyTracker(b, MaxWorkloads, MaxWorkloads)
	text, err := json.Marshal(tracker.Save())
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		var saved Saved
		require.NoError(b, json.Unmarshal(text, &saved))
		h.tracker(testConfig()).Restore(&saved, pastOf(20, 30, true))
	}
}
