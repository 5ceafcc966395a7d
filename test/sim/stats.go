package sim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/stretchr/testify/require"
)

// record mirrors Record in testdata/simulator/stats.c.
type record struct {
	Name  [64]byte
	Total int64
	ByGPU [80]int64
}

// Stats is what the library has counted. It is all zero before the first nvmlInit.
type Stats struct {
	Inits      int64 // initialisations not yet shut down
	EventSets  int64 // created and not freed
	GPMSamples int64 // allocated and not freed
	Hanging    int64 // calls now held by a hang fault
	Waiting    int64 // calls now waiting for the driver-wide lock

	calls map[string]record
}

// Stats reads the counters, whichever process has the library loaded.
func (d *Driver) Stats() Stats {
	d.t.Helper()
	data, err := os.ReadFile(d.statsPath())
	if errors.Is(err, fs.ErrNotExist) {
		return Stats{}
	}
	require.NoError(d.t, err)
	records := make([]record, len(data)/binary.Size(record{}))
	require.NoError(d.t, binary.Read(bytes.NewReader(data), binary.NativeEndian, records))

	s := Stats{calls: map[string]record{}}
	gauges := map[string]*int64{
		"inits": &s.Inits, "event_sets": &s.EventSets, "gpm_samples": &s.GPMSamples, "hanging": &s.Hanging, "waiting": &s.Waiting,
	}
	for _, r := range records {
		name := string(bytes.TrimRight(r.Name[:], "\x00"))
		if gauge, ok := gauges[name]; ok {
			*gauge = r.Total
		} else {
			s.calls[name] = r
		}
	}
	return s
}

// Calls counts the calls to the functions that match a pattern, such as "nvmlDeviceGetMemoryInfo*".
func (s Stats) Calls(pattern string) int64 {
	return s.sum(pattern, func(r record) int64 { return r.Total })
}

// GPUCalls counts only the calls that were given a handle of that GPU or of its MIG devices.
func (s Stats) GPUCalls(pattern string, gpu int) int64 {
	return s.sum(pattern, func(r record) int64 { return r.ByGPU[gpu] })
}

func (s Stats) sum(pattern string, count func(record) int64) int64 {
	var total int64
	for name, r := range s.calls {
		if matched, _ := path.Match(pattern, name); matched {
			total += count(r)
		}
	}
	return total
}
