package main

import (
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// boardDriver is a driver that can also ask each GPU for its board. The GPU's own worker makes those calls as it looks the
// GPU up, so a collection's timeout covers them.
type boardDriver struct {
	device.Driver

	mu sync.Mutex // guards boards
	// boards is nil while they are not wanted.
	boards doctor.Boards
}

// GPU implements device.Driver.
func (d *boardDriver) GPU(index int, known device.Handle) (device.Handle, error) {
	gpu, err := d.Driver.GPU(index, known)
	d.mu.Lock()
	_, answered := d.boards[index]
	wanted := d.boards != nil && !answered
	d.mu.Unlock()
	if err != nil || !wanted {
		return gpu, err
	}
	board := doctor.Board{UUID: gpu.Identity().UUID, BoardInfo: gpu.Board()}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.boards != nil {
		d.boards[index] = board
	}
	return gpu, nil
}

// boardsDuring returns the boards of the GPUs that answer while collect runs.
func (d *boardDriver) boardsDuring(collect func()) doctor.Boards {
	swap := func(next doctor.Boards) (last doctor.Boards) {
		d.mu.Lock()
		defer d.mu.Unlock()
		last, d.boards = d.boards, next
		return last
	}
	swap(doctor.Boards{})
	collect()
	return swap(nil)
}
