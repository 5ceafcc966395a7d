package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const batchArgument = "probe-batch"

// batchFindings says what becomes of field entries in two kinds of batch that NVIDIA's header says nothing of.
type batchFindings struct {
	Preset, ECCBesideNVLink, NVLinkBesideECC finding
}

// finding counts the entries that the driver answers in a plain batch, by what became of them in the other.
type finding struct {
	Answered, Untouched, Failed int
}

func (f finding) String() string {
	switch all := f.Answered + f.Untouched + f.Failed; all {
	case 0:
		return "cannot tell, since this GPU lacks the fields"
	case f.Answered:
		return fmt.Sprintf("answered (all %d)", all)
	default:
		return fmt.Sprintf("LOST (of %d, %d left untouched and %d failed)", all, f.Untouched, f.Failed)
	}
}

func (b batchFindings) String() string {
	return fmt.Sprintf("Field entries with a preset nvmlReturn: %s\nECC fields beside NVLink fields: %s\nNVLink fields beside ECC fields: %s\n",
		b.Preset, b.ECCBesideNVLink, b.NVLinkBesideECC)
}

// probeBatch runs in a child: a process can load only one NVML, and cannot end a call that hangs.
func (c *check) probeBatch(ctx context.Context, nvml library) (*batchFindings, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := command(ctx, nvml.env, c.self, batchArgument, cmp.Or(nvml.path, defaultLibrary), c.gpu.uuid)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("the probe of the field batch failed (%w): %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	findings := new(batchFindings)
	return findings, json.Unmarshal(out, findings)
}

func runBatchProbe(path, uuid string, out io.Writer) error {
	lib := nvml.New(nvml.WithLibraryPath(path))
	if ret := lib.Init(); ret != nvml.SUCCESS {
		return fmt.Errorf("nvmlInit: %w", ret)
	}
	defer func() { _ = lib.Shutdown() }()
	count, _ := lib.DeviceGetCount()
	for index := range count {
		if gpu, ret := lib.DeviceGetHandleByIndex(index); ret == nvml.SUCCESS {
			if found, _ := gpu.GetUUID(); found == uuid {
				return json.NewEncoder(out).Encode(probe(gpu))
			}
		}
	}
	return fmt.Errorf("NVML does not list %s", uuid)
}

type batch []nvml.FieldValue

func batchOf(scope uint32, ids ...uint32) batch {
	var b batch
	for _, id := range ids {
		b = append(b, nvml.FieldValue{FieldId: id, ScopeId: scope})
	}
	return b
}

// askOf returns the batch as the driver leaves it. A call that fails counts as a failure of each entry.
func (b batch) askOf(gpu nvml.Device) batch {
	answers := slices.Clone(b)
	if ret := gpu.GetFieldValues(answers); ret != nvml.SUCCESS {
		for i := range answers {
			answers[i].NvmlReturn = uint32(ret)
		}
	}
	return answers
}

func answered(entry nvml.FieldValue) bool { return entry.NvmlReturn == 0 && entry.Timestamp != 0 }

// compare asks for the plain batch before and after the trial, so that a field that comes and goes is not counted.
// In the trial, the plain batch's entries begin at the offset.
func (f *finding) compare(gpu nvml.Device, plain, trial batch, offset int) {
	before, got, after := plain.askOf(gpu), trial.askOf(gpu), plain.askOf(gpu)
	for i := range plain {
		switch at := offset + i; {
		case !answered(before[i]) || !answered(after[i]):
		case answered(got[at]):
			f.Answered++
		case got[at] == trial[at]:
			f.Untouched++
		default:
			f.Failed++
		}
	}
}

func probe(gpu nvml.Device) batchFindings {
	var found batchFindings
	ecc := batchOf(0, nvml.FI_DEV_ECC_SBE_VOL_TOTAL, nvml.FI_DEV_ECC_DBE_VOL_TOTAL, nvml.FI_DEV_ECC_SBE_AGG_TOTAL, nvml.FI_DEV_ECC_DBE_AGG_TOTAL)
	plain := slices.Concat(ecc, batchOf(0,
		nvml.FI_DEV_MEMORY_TEMP, nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, nvml.FI_DEV_PCIE_REPLAY_COUNTER, nvml.FI_DEV_PERF_POLICY_POWER))
	preset := slices.Clone(plain)
	for i := range preset {
		preset[i].NvmlReturn = uint32(nvml.ERROR_NOT_SUPPORTED)
	}
	found.Preset.compare(gpu, plain, preset, 0)

	// The counters of NVLink 5 and of the generations before it, for the first link.
	links := batchOf(0, nvml.FI_DEV_NVLINK_GET_STATE,
		nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY, nvml.FI_DEV_NVLINK_ERROR_DL_CRC,
		nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES, nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS, nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS)
	if !slices.ContainsFunc(links.askOf(gpu), answered) || !slices.ContainsFunc(ecc.askOf(gpu), answered) {
		return found
	}
	eccFirst, linksFirst := slices.Concat(ecc, links), slices.Concat(links, ecc)
	found.ECCBesideNVLink.compare(gpu, ecc, eccFirst, 0)
	found.ECCBesideNVLink.compare(gpu, ecc, linksFirst, len(links))
	found.NVLinkBesideECC.compare(gpu, links, eccFirst, len(ecc))
	found.NVLinkBesideECC.compare(gpu, links, linksFirst, 0)
	return found
}
