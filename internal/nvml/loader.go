//go:build linux && cgo

package nvml

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/dl"
)

// essentialSymbols are the functions that are called without a check. Driver 450 has them all.
var essentialSymbols = []string{
	"nvmlInit_v2", "nvmlInitWithFlags", "nvmlShutdown",
	"nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID",
}

// sharedLibrary implements libraryFile with the dynamic loader. It opens the file before go-nvml does, because go-nvml
// drops the loader's error message, and ends the process if the file is some other library.
type sharedLibrary struct {
	// name is a path, or a file name for the loader to search for.
	name string

	// path and fileAtLoad are set before file, and do not change afterwards.
	path       string
	fileAtLoad os.FileInfo
	file       atomic.Pointer[dl.DynamicLibrary]

	exported sync.Map // from a symbol's name to whether the library has it
}

func (s *sharedLibrary) Load() error {
	if s.Loaded() {
		return nil
	}
	file, err := openLibrary(s.name)
	if err != nil {
		return err
	}
	for _, symbol := range essentialSymbols {
		if file.Lookup(symbol) != nil {
			_ = file.Close() // the missing symbol is the error to report
			return fmt.Errorf("%s is not a usable NVML: it lacks %s", s.name, symbol)
		}
	}
	s.path, _ = file.Path()           // empty if the loader cannot say
	s.fileAtLoad, _ = os.Stat(s.path) // nil if it cannot be read, and then no replacement is noticed
	s.file.Store(file)
	return nil
}

// openLibrary also searches LD_LIBRARY_PATH itself. The loader never looks again in a directory that it once found
// missing, and a driver installer may create that directory after this process has started.
func openLibrary(name string) (*dl.DynamicLibrary, error) {
	file := dl.New(name, dl.RTLD_LAZY|dl.RTLD_LOCAL)
	err := file.Open()
	if err == nil || strings.Contains(name, "/") {
		return file, err
	}
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if file = dl.New(filepath.Join(dir, name), file.Flags); filepath.IsAbs(dir) && file.Open() == nil {
			return file, nil
		}
	}
	return nil, err
}

// openedAs returns the name under which the loader accepted the library.
func (s *sharedLibrary) openedAs() string { return s.file.Load().Name }

func (s *sharedLibrary) Loaded() bool { return s.file.Load() != nil }

func (s *sharedLibrary) Path() string {
	if !s.Loaded() {
		return ""
	}
	return s.path
}

func (s *sharedLibrary) Replaced() bool {
	now, err := os.Stat(s.Path())
	if err != nil || s.fileAtLoad == nil {
		return false // the file is gone for a moment during an upgrade
	}
	return !os.SameFile(now, s.fileAtLoad) || !now.ModTime().Equal(s.fileAtLoad.ModTime())
}

func (s *sharedLibrary) Exports(symbol string) bool {
	found, known := s.exported.Load(symbol)
	if !known {
		found = s.file.Load().Lookup(symbol) == nil
		s.exported.Store(symbol, found)
	}
	return found == true
}
