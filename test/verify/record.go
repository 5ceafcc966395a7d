package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/test/recording"
)

const defaultLibrary = "libnvidia-ml.so.1"

// record gives the work a library that records the driver's answers. It saves them even if the work fails, which is
// when they are most wanted.
func (c *check) record(r *report, work func(library) error) error {
	if c.recording == "" {
		return work(c.nvml)
	}
	rec, err := recording.Start(c.recorder, cmp.Or(c.nvml.path, defaultLibrary))
	if err != nil {
		return fmt.Errorf(`cannot record (-recording "" goes without): %w`, err)
	}
	workErr := work(library{rec.Library(), slices.Concat(c.nvml.env, rec.Env())})
	var quirks recording.Quirks
	if r.batch != nil {
		quirks = recording.Quirks{SkipsPreset: r.batch.Preset.Untouched > 0, Exclusive: r.batch.ECCBesideNVLink.Untouched > 0}
	}
	if err = rec.Save(c.recording, quirks); err == nil {
		r.recording = c.recording + ".ini"
	}
	return errors.Join(workErr, err, rec.Close())
}
