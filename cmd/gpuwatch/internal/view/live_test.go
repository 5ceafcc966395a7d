package view

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func node(gpus, processes int) *report.Report {
	r := &report.Report{Driver: report.Driver{State: "ok"}, Workloads: []report.Workload{{Kind: "user", ID: "train", Flags: []report.Flag{report.HeldIdle}}}}
	for i := range gpus {
		r.GPUs = append(r.GPUs, report.GPU{
			Index: i, Health: &report.Health{State: "ok"}, Power: new(1190.0), PowerLimit: new(1200.0), Temperature: new(85.0), TemperatureMargin: new(2.0),
			Device: report.Device{
				Key: device.Key(fmt.Sprint(i)), Utilization: new(1.0), MemoryUsed: new(int64(180 << 30)), MemoryTotal: new(int64(185 << 30)),
				Flags: []report.Flag{report.NearlyFull, report.Hot, report.PowerCapped},
			},
		})
	}
	for pid := range processes {
		r.Workloads[0].Processes = append(r.Workloads[0].Processes, report.Process{
			PID: 1000 + pid, Executable: new(strings.Repeat("训练", 60)), Devices: []report.Use{{Key: "0"}},
		})
	}
	return r
}

func screen(l *Live, messages ...tea.Msg) string {
	for _, msg := range messages {
		l.Update(msg)
	}
	return ansi.Strip(l.View().Content)
}

func TestLiveViewFitsAnyScreenAndKeepsWhatStandsOut(t *testing.T) {
	for _, gpus := range []int{0, 1, 8} {
		l := NewLive(node(gpus, 200))
		for _, size := range [][2]int{{80, 24}, {200, 50}, {120, 30}, {20, 5}, {1, 2}} {
			for range 2 {
				text := screen(l, tea.WindowSizeMsg{Width: size[0], Height: size[1]}, tea.KeyPressMsg{Code: 'd', Text: "d"})
				lines := strings.Split(text, "\n")
				require.Len(t, lines, size[1])
				for _, line := range lines {
					require.LessOrEqual(t, ansi.StringWidth(line), size[0])
				}
				if gpus > 0 && size[0] >= 80 {
					require.Contains(t, text, "FULL HOT CAP")
				}
			}
		}
	}
}

func TestEightGPUsLeaveRoomForWorkloadsAndTheRestScrolls(t *testing.T) {
	l := NewLive(node(8, 200))
	require.Contains(t, screen(l), "IDLE")
	require.NotContains(t, screen(l), "1199")
	require.Contains(t, screen(l, tea.KeyPressMsg{Code: tea.KeyEnd}), "1199")
	require.Contains(t, screen(l, node(8, 1)), "GPU  HEALTH", "a list that shrinks is not left scrolled away")
}

func TestSparklineShowsAGapForAnAbsentReading(t *testing.T) {
	require.Equal(t, " ▁ █", ansi.Strip(sparkline([]*float64{new(0.0), nil, new(1.0)}, 4)))
}

func TestDeviceListsAreShort(t *testing.T) {
	require.Equal(t, "0-2,4,10", ranges([]string{"10", "4", "2", "1", "0"}))
	require.Equal(t, "0.1,1.1", ranges([]string{"1.1", "0.1"}))
}

func TestAbsentReadingsShowAsNA(t *testing.T) {
	r := node(8, 0)
	r.GPUs[2] = report.GPU{Index: 2}
	require.Regexp(t, `\n2 +N/A( +·+ N/A){4}\n`, screen(NewLive(r)))
}

func TestOldFiguresAndUnreadProcessListsAreSaidToBeSo(t *testing.T) {
	r := node(1, 0)
	r.GPUs[0].Throttles = []report.Throttle{{Reason: "sw_power_cap", Fraction: 1}, {Reason: "sw_thermal", Fraction: 1}, {Reason: "hw_power_brake", Fraction: 1}}
	l := NewLive(r)
	text := screen(l, r.Time.Add(4*time.Second))
	for _, want := range []string{"these figures are 4 s old", "Workloads N/A on GPU 0", "hw_power_brake"} {
		require.Contains(t, text, want)
	}
	require.NotContains(t, screen(l, r), "Waiting")
}
