// Package recording records the answers of an NVML library as a scenario for the simulated driver.
// testdata/README.md describes the files.
package recording

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/dl"

	"github.com/otelcol-gpu/otelcol-gpu/test/symbols"
)

// Recording takes the calls of every process that uses its Library and Env.
type Recording struct {
	dir     string // only its owner can read it: the raw answers there have the real identifiers
	driver  string
	omitted []string
}

// Start puts a recorder before the driver's library. The recorder seems to lack whatever that library does.
func Start(recorder, driver string) (*Recording, error) {
	functions, err := symbols.Exported(recorder)
	if err != nil {
		return nil, fmt.Errorf("the recorder: %w", err)
	}
	library := dl.New(driver, dl.RTLD_LAZY|dl.RTLD_LOCAL)
	if err := library.Open(); err != nil {
		return nil, err
	}
	r := &Recording{driver: driver, omitted: slices.DeleteFunc(functions, func(name string) bool { return library.Lookup(name) == nil })}
	if err := library.Close(); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp("", "nvml-recording"); err != nil {
		return nil, err
	}
	if err := symbols.CopyWithout(recorder, r.Library(), r.omitted); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Library is what a program is to load in place of the driver's.
func (r *Recording) Library() string { return filepath.Join(r.dir, "libnvml-recorder.so") }

func (r *Recording) rawPath() string { return filepath.Join(r.dir, "raw.calls") }

// Env returns the variables to add to that program's environment.
func (r *Recording) Env() []string {
	return []string{"NVML_RECORDER_LIBRARY=" + r.driver, "NVML_RECORDER_OUTPUT=" + r.rawPath()}
}

// Save writes BASE.calls, BASE.omit and the scenario BASE.ini, once the programs have ended.
func (r *Recording) Save(base string, quirks Quirks) error {
	calls, err := ReadCalls(r.rawPath())
	if err != nil {
		return err
	}
	anonymize(calls)
	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return err
	}
	return errors.Join(
		writeCalls(base+".calls", calls),
		symbols.WriteOmitted(base+".omit", r.omitted),
		os.WriteFile(base+".ini", []byte(scenario(filepath.Base(base)+".calls", calls, quirks)), 0o644),
	)
}

// Close deletes the raw answers.
func (r *Recording) Close() error { return os.RemoveAll(r.dir) }
