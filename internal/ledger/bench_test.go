package ledger

import (
	"fmt"
	"runtime"
	"testing"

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
