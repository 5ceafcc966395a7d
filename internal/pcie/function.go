package pcie

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// round numbers a reader's collections, from 1.
type round struct {
	number int
	time   time.Time
	// lastFull is the last round in which everything was due.
	lastFull int
}

// due reports whether something that was last read in a round is to be read in this one.
func (r *round) due(last int, everyRound bool) bool {
	return last < r.lastFull || everyRound && last < r.number
}

// function is what is known of a PCI function. The paths that cross it share it, so it is read once for all.
type function struct {
	dir string
	end device.PCIeEnd
	// vendor is read only at the upper end of a link.
	vendor string
	// The link above the function is read at this end.
	linkTime          time.Time
	generation, width device.Opt[float64]
	// These are the rounds in which each part was last read.
	limitsRead, linkRead int
	errorsRead           [device.NumAERSeverities]int
}

func newFunction(dir string) *function {
	return &function{dir: dir, end: device.PCIeEnd{BusID: device.BusID(filepath.Base(dir))}}
}

// emulators has the PCI vendors QEMU and VMware. Their ports show a virtual machine that hides from the driver.
var emulators = []string{"0x1b36", "0x15ad"}

func (f *function) emulated() bool { return slices.Contains(emulators, f.vendor) }

// asleep reports whether the function is powered down. The files about a link read the function's configuration space,
// for which newer kernels wake it and older ones give nonsense. Those about errors and ids are in the kernel's memory.
func (f *function) asleep(p *pass) bool {
	status, _ := p.text(f.dir + "/power/runtime_status")
	return status == "suspended" || status == "suspending"
}

// readLimits reads what never changes, until it is known. An answer that comes late is kept too.
func (f *function) readLimits(p *pass, r *round, isPort bool) {
	if !r.due(f.limitsRead, false) || f.end.MaxWidth.OK && f.end.MaxGeneration.OK {
		return
	}
	answered := true
	if isPort && f.vendor == "" {
		f.vendor, answered = p.text(f.dir + "/vendor")
	}
	readOnce := func(limit *device.Opt[float64], file string, parse func(string) device.Opt[float64]) {
		if answered && !limit.OK {
			var text string
			text, answered = p.text(f.dir + file)
			*limit = parse(text)
		}
	}
	if !f.asleep(p) {
		readOnce(&f.end.MaxWidth, "/max_link_width", parseWidth)
		readOnce(&f.end.MaxGeneration, "/max_link_speed", parseGeneration)
	}
	if answered {
		f.limitsRead = r.number
	}
}

// readLink reads the link above the function. One that carries a busy device's traffic cannot be asleep.
func (f *function) readLink(p *pass, r *round, busy bool) {
	var width, speed string
	if busy || !f.asleep(p) {
		width, _ = p.text(f.dir + "/current_link_width")
		speed, _ = p.text(f.dir + "/current_link_speed")
	}
	if p.late() {
		return
	}
	f.linkRead, f.linkTime, f.width, f.generation = r.number, r.time, parseWidth(width), parseGeneration(speed)
	if width == "0" { // a link that is down still shows a speed
		f.generation = device.Opt[float64]{}
	}
}

var errorFiles = [device.NumAERSeverities]string{"/aer_dev_correctable", "/aer_dev_nonfatal", "/aer_dev_fatal"}

// readErrors reads a count above 0 in every round, since it is exported, and the others seldom.
func (f *function) readErrors(p *pass, r *round) {
	for severity, file := range errorFiles {
		count := &f.end.Errors[severity]
		if !r.due(f.errorsRead[severity], count.Value.Total > 0) {
			continue
		}
		if text, _ := p.text(f.dir + file); !p.late() {
			*count, f.errorsRead[severity] = parseErrors(text), r.number
			count.Value.Time = r.time
		}
	}
}
