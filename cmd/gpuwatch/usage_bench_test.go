//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// fillHistory records jobs on eight GPUs for 30 days, so many at once that they fill the history. Each lasts a number
// of hours. Long jobs give the most totals to read, and short ones the most rows.
func fillHistory(b *testing.B, jobs, lasting int) (directory string) {
	b.Helper()
	directory = b.TempDir()
	folder, err := state.Open(directory, "gpu")
	require.NoError(b, err)
	b.Cleanup(folder.Close)
	recorder, first := history.NewRecorder(func() {}, func(err error) { b.Error(err) }), time.Now().Add(-30*day)
	var gpus []device.Device
	for i := range 8 {
		gpus = append(gpus, device.Device{Identity: device.Identity{
			Key: device.Key(fmt.Sprintf("GPU-51a08100-0000-4000-8000-%012d", i)), Index: i, Model: "NVIDIA H100 80GB HBM3",
			BusID: fmt.Sprintf("00000000:%d8:00.0", i),
		}})
	}
	for hour := 1; hour <= 30*24; hour++ {
		snapshot := &device.Snapshot{Time: first.Add(time.Duration(hour) * time.Hour), Devices: gpus}
		hold := func(who device.WorkloadIdentity, gpu, fromHour int, share float64) {
			seconds := float64(hour-fromHour) * 3600 * share
			spent := device.Spent{GPUTime: device.Some(seconds), BusyTime: device.Some(seconds / 7), Energy: device.Some(seconds * 311.7)}
			since := first.Add(time.Duration(fromHour) * time.Hour)
			holding := device.Holding{Device: gpus[gpu].Key, Since: since, Spent: spent, Current: true}
			if who.Kind != device.WorkloadUnattributed {
				activity := device.Activity{Measured: seconds, SM: seconds / 9, Tensor: seconds / 11, FLOP: seconds / 13}
				holding.Progress = device.Progress{Stalled: device.Some(seconds / 17), Activity: device.Some(activity)}
			}
			snapshot.Workloads = append(snapshot.Workloads, device.Workload{WorkloadIdentity: who, Holdings: []device.Holding{holding}})
		}
		for i := range jobs {
			began := (hour - 1) / lasting * lasting
			id := fmt.Sprint(1e6 + began*jobs + i)
			who := device.WorkloadIdentity{
				Kind: device.WorkloadSlurmJob, ID: id, SlurmJob: id, User: fmt.Sprint("user", i%50),
				JobDetails: device.JobDetails{JobName: "train", Account: fmt.Sprint("account", i%7), Partition: "gpu"},
			}
			if hold(who, i%8, began, 7/float64(jobs)); hour%lasting == 0 {
				h := &snapshot.Workloads[i].Holdings[0]
				recorder.Event(device.WorkloadEnd{ID: id, Time: snapshot.Time, Workload: who, Spent: h.Spent, Progress: h.Progress})
			}
		}
		for gpu := range gpus {
			hold(device.WorkloadIdentity{Kind: device.WorkloadUnattributed, ID: "unattributed"}, gpu, 0, 1.0/8)
		}
		recorder.Collected(snapshot)
		require.NoError(b, recorder.Flush(folder.Private()))
	}
	files, err := filepath.Glob(filepath.Join(directory, "state/gpu/private/history/*"))
	require.NoError(b, err)
	var size int64
	for _, file := range files {
		info, err := os.Stat(file)
		require.NoError(b, err)
		size += info.Size()
	}
	require.Greater(b, size, int64(62<<20))
	return directory
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var used syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func BenchmarkUsageOfAFullHistory(b *testing.B) {
	for _, lasting := range []int{24, 1} {
		directory := fillHistory(b, 240, lasting)
		for _, c := range [][2]string{{"account,day", "table"}, {"workload", "csv"}, {"workload", "json"}, {"workload", "table"}} {
			b.Run(fmt.Sprintf("jobs of %dh/%s/%s", lasting, c[0], c[1]), func(b *testing.B) {
				before := cpuTime(b)
				for b.Loop() {
					cmd := newCommand(nil)
					cmd.SetOut(io.Discard)
					cmd.SetErr(io.Discard)
					cmd.SetArgs([]string{"usage", "--state-directory", directory, "--by", c[0], "-o", c[1], "--gpu-price", "2.50"})
					require.NoError(b, cmd.ExecuteContext(context.Background()))
				}
				b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
			})
		}
	}
}
