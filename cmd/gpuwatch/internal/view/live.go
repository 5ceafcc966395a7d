package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// longestTrend is how many reports are kept for a sparkline, which is more than the widest one shows.
const longestTrend = 120

// Live is the live view. Send it each new *report.Report.
type Live struct {
	report        *report.Report
	past          map[device.Key]*trends
	width, height int
	// body has all lines between the heading and the footer, and top is the first of them on the screen.
	body []string
	top  int
	// flipped is true if the user has asked for panels where the summary fits best, or the other way round.
	flipped bool
	// age is how old the report is. It grows while a driver call that hangs delays the next one.
	age time.Duration
}

// NewLive returns the view of a first report.
func NewLive(first *report.Report) *Live {
	l := &Live{width: 80, height: 24}
	l.Update(first)
	return l
}

// Init implements tea.Model. It starts the tick that updates the report's age.
func (l *Live) Init() tea.Cmd {
	return tea.Tick(time.Second, func(now time.Time) tea.Msg { return now })
}

// Update implements tea.Model.
func (l *Live) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case *report.Report:
		l.remember(msg)
		l.draw()
	case time.Time:
		l.age = msg.Sub(l.report.Time)
		return l, l.Init()
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 { // a serial line has no size
			l.width, l.height = msg.Width, msg.Height
			l.draw()
		}
	case tea.KeyPressMsg:
		switch msg.String() {
		case "q", "esc", "ctrl+c":
			return l, tea.Quit
		case "d":
			l.flipped = !l.flipped
			l.draw()
		default:
			l.top += map[string]int{
				"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -l.page(), "pgdown": l.page(), "space": l.page(),
				"home": -len(l.body), "end": len(l.body),
			}[msg.String()]
		}
	}
	l.top = max(min(l.top, len(l.body)-l.page()), 0)
	return l, nil
}

// page returns how many lines of the body fit on the screen.
func (l *Live) page() int { return max(l.height-2, 0) }

// remember takes a new report, and adds its figures to the trends of its GPUs.
func (l *Live) remember(r *report.Report) {
	past := make(map[device.Key]*trends, len(r.GPUs))
	for i := range r.GPUs {
		g := &r.GPUs[i]
		t := cmp.Or(l.past[g.Key], &trends{})
		for i, gauge := range gauges(g) {
			t[i] = append(t[i][max(len(t[i])-longestTrend, 0):], gauge.fraction)
		}
		past[g.Key] = t
	}
	l.report, l.past, l.age = r, past, 0
}

// draw renews the body. The GPUs get panels if that leaves room for the workloads, and otherwise a line each.
func (l *Live) draw() {
	const linesForWorkloads = 8
	r := l.report
	l.body = nil
	for i := range r.GPUs {
		l.body = append(l.body, panel(&r.GPUs[i], l.past[r.GPUs[i].Key], l.width)...)
	}
	if crowded := len(l.body) > l.page()-linesForWorkloads; crowded != l.flipped {
		l.body = summary(r.GPUs, l.past, l.width)
	}
	l.body = append(append(l.body, ""), workloads(r, l.width)...)
}

// View implements tea.Model.
func (l *Live) View() tea.View {
	h, end := &l.report.Host, min(l.top+l.page(), len(l.body))
	lines := []string{fmt.Sprintf("%s  CPU %s  wait %s  mem %s  %s",
		driver(l.report), percent(h.CPU), percent(h.IOWait), memory(h.MemoryUsed, h.MemoryTotal), bold(h.Name))}
	if l.age > 2*time.Second {
		lines[0] = alarm(fmt.Sprintf("Waiting for the driver: these figures are %.0f s old", l.age.Seconds()))
	}
	lines = append(lines, l.body[l.top:end]...)
	lines = append(lines, make([]string, l.page()-(end-l.top))...)
	const keys = "q quit  d more or less detail  ↑↓ PgUp PgDn scroll"
	lines = append(lines, faint(fmt.Sprintf("%s  lines %d-%d of %d", keys, l.top+1, end, len(l.body))))
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, l.width, "")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}
