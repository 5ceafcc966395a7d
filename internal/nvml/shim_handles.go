//go:build linux && cgo

package nvml

// What the calls that do not go through go-nvml need of it.

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

static void *find(const char *name) { return dlsym(RTLD_DEFAULT, name); }

*/
import "C"

import (
	"reflect"
	"sync"
	"unsafe"
)

var addresses sync.Map // symbol to its unsafe.Pointer

// address is for symbols that Library.has has found.
func address(symbol string) unsafe.Pointer {
	known, _ := addresses.Load(symbol)
	f, ok := known.(unsafe.Pointer)
	if !ok {
		name := C.CString(symbol)
		defer C.free(unsafe.Pointer(name))
		f = C.find(name)
		addresses.Store(symbol, f)
	}
	return f
}

// cHandle returns the C handle of a device, an event set or a GPM sample, which go-nvml keeps as its one field.
func cHandle[H any](nv H) unsafe.Pointer { return reflect.ValueOf(nv).Field(0).UnsafePointer() }
