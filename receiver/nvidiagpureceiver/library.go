package nvidiagpureceiver

import (
	"cmp"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// sharedLibrary is the one NVML that all receivers of this process use. If a second library were loaded, its calls
// would go to the first without any error.
type sharedLibrary struct {
	mu        sync.Mutex // guards all following fields
	path      string
	library   *nvml.Library
	access    *monitor.Shared
	receivers int
}

var processLibrary sharedLibrary

// acquire returns the driver of the library at path. If it succeeds, it must be paired with release.
func (s *sharedLibrary) acquire(path string) (*monitor.Shared, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	path = cmp.Or(path, nvml.DefaultLibrary)
	switch {
	case s.library != nil && filepath.Clean(path) == filepath.Clean(s.path):
	case s.receivers > 0:
		return nil, fmt.Errorf("library_path is %q, but another nvidia_gpu receiver has %q: a process can load only one", path, s.path)
	case s.library != nil && s.library.Loaded():
		return nil, fmt.Errorf("library_path is %q, but %q is already loaded: restart the Collector to change it", path, s.path)
	default:
		s.path, s.library = path, nvml.New(path)
		s.access = monitor.NewShared(s.library)
	}
	s.receivers++
	return s.access, nil
}

func (s *sharedLibrary) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receivers--
}
