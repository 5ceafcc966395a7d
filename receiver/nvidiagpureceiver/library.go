package nvidiagpureceiver

import (
	"cmp"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// sharedLibrary is the one NVML of this process. A second would silently answer from the first.
type sharedLibrary struct {
	mu        sync.Mutex
	path      string
	library   *nvml.Library
	access    *monitor.Access
	receivers int
}

var processLibrary sharedLibrary

// claim must be paired with unclaim if it succeeds.
func (s *sharedLibrary) claim(path string) (*monitor.Access, error) {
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
		s.access = monitor.NewAccess(s.library)
	}
	s.receivers++
	return s.access, nil
}

func (s *sharedLibrary) unclaim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receivers--
}
