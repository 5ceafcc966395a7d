package main

// #cgo LDFLAGS: -ldl
// #include <stdlib.h>
// #include "cuda_api.h"
import "C"

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"time"
	"unsafe"
)

//go:embed kernels.ptx
var kernels string

// cuda is the first visible GPU's primary context. What it allocates is freed when the process ends.
type cuda struct{}

type devicePointer uint64

func cudaError(result C.CUresult) error {
	if result == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s (%d)", C.GoString(C.failed_call()), C.GoString(C.error_name(result)), int(result))
}

func openCUDA() (*cuda, error) {
	if complaint := C.load_library(); complaint != nil {
		return nil, errors.New(C.GoString(complaint))
	}
	ptx := C.CString(kernels)
	defer C.free(unsafe.Pointer(ptx))
	return &cuda{}, cudaError(C.open_device(ptx))
}

func (*cuda) allocateOnes(size int) (devicePointer, error) {
	var memory C.CUdeviceptr
	err := cudaError(C.allocate_filled(&memory, C.size_t(size), C.unsigned(math.Float32bits(1))))
	return devicePointer(memory), err
}

func (*cuda) allocatePinned(size int) (unsafe.Pointer, error) {
	var memory unsafe.Pointer
	result := C.allocate_pinned(&memory, C.size_t(size)) //nolint:gocritic // It misreads the pointer check that cgo inserts.
	return memory, cudaError(result)
}

func (*cuda) upload(to devicePointer, from unsafe.Pointer, size int) error {
	return cudaError(C.copy_in(C.CUdeviceptr(to), from, C.size_t(size)))
}

func (*cuda) readFloat(from devicePointer) (float32, error) {
	var value C.float
	err := cudaError(C.read_float(&value, C.CUdeviceptr(from)))
	return float32(value), err
}

func (*cuda) spin(d time.Duration) error {
	return cudaError(C.run_spin(C.ulonglong(d.Nanoseconds())))
}

func (*cuda) multiply(a, b, product devicePointer, side, times int) error {
	return cudaError(C.run_multiply(C.CUdeviceptr(a), C.CUdeviceptr(b), C.CUdeviceptr(product), C.unsigned(side), C.int(times)))
}
