package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestBatchProbeFindsTheQuirksAndItsRecordingKeepsThem(t *testing.T) {
	const (
		gb200 = "GPU-51a0b200-0000-4000-8000-000000000000"
		// The first UUID of a recording becomes this.
		standIn = "GPU-51a0ec00-0000-4000-8000-000000000000"
	)
	t.Setenv("GORACE", "atexit_sleep_ms=0") // or each probe would take a second to end
	for name, c := range map[string]struct {
		overlay string
		want    batchFindings
	}{
		"none":      {"", batchFindings{finding{Answered: 8}, finding{Answered: 8}, finding{Answered: 8}}},
		"preset":    {"fields.skip_preset = 1", batchFindings{finding{Untouched: 8}, finding{Answered: 8}, finding{Answered: 8}}},
		"exclusive": {"fields.exclusive = 1", batchFindings{finding{Answered: 8}, finding{Untouched: 8}, finding{Answered: 8}}},
		"no links":  {"nvlink.count = unsupported\nfault.field.3 = untouched", batchFindings{Preset: finding{Answered: 7}}},
	} {
		t.Run(name, func(t *testing.T) {
			live := check{
				self: os.Args[0], gpu: device{uuid: gb200}, recorder: sim.Recorder(t), recording: filepath.Join(t.TempDir(), "recording"),
				nvml: library{sim.Library(t), sim.New(t, "gb200", "[gpu 0]\n"+c.overlay).Env()},
			}
			var r report
			require.NoError(t, live.record(&r, func(nvml library) (err error) {
				r.batch, err = live.probeBatch(t.Context(), nvml)
				return err
			}))
			assert.Equal(t, &c.want, r.batch)

			played := check{self: os.Args[0], gpu: device{uuid: standIn}}
			got, err := played.probeBatch(t.Context(), library{sim.Library(t), sim.New(t, live.recording, "").Env()})
			require.NoError(t, err)
			assert.Equal(t, &c.want, got)
		})
	}
}

func TestFindingsAreWorded(t *testing.T) {
	assert.Equal(t, `Field entries with a preset nvmlReturn: LOST (of 8, 6 left untouched and 1 failed)
ECC fields beside NVLink fields: answered (all 8)
NVLink fields beside ECC fields: cannot tell, since this GPU lacks the fields
`, batchFindings{Preset: finding{1, 6, 1}, ECCBesideNVLink: finding{Answered: 8}}.String())
}

func TestMissingRecorderIsNamed(t *testing.T) {
	c := check{recorder: filepath.Join(t.TempDir(), "libnvml-recorder.so"), recording: "recording"}
	require.ErrorContains(t, c.record(new(report), nil), "libnvml-recorder.so: no such file")
}
