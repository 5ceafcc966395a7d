package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
)

// call is a reading of gpuwatch doctor. Readings that come from one driver call have the same time.
type call struct {
	Name    string  `json:"name"`
	Status  string  `json:"status"`
	Seconds float64 `json:"call_seconds"`
}

// timeCalls returns the GPU's readings, slowest first.
func (c *check) timeCalls(ctx context.Context) ([]call, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := command(ctx, c.nvml.env, filepath.Join(c.bin, "gpuwatch"), "doctor", "-o", "json",
		"--library-path="+c.nvml.path, "--root-path="+c.rootPath, "--kubelet-socket=", "--state-directory=")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	// The status is also non-zero for an unhealthy GPU, which can be checked all the same.
	out, exit := cmd.Output()
	var doctor struct {
		GPUs []struct {
			UUID     string `json:"uuid"`
			Readings []call `json:"readings"`
		} `json:"gpus"`
	}
	err := json.Unmarshal(out, &doctor)
	for _, gpu := range doctor.GPUs {
		if gpu.UUID == c.gpu.uuid {
			slices.SortStableFunc(gpu.Readings, func(a, b call) int { return cmp.Compare(b.Seconds, a.Seconds) })
			return gpu.Readings, nil
		}
	}
	err = cmp.Or(exit, err, errors.New("it is not listed"))
	return nil, fmt.Errorf("gpuwatch doctor did not read %s: %w %s", c.gpu.uuid, err, bytes.TrimSpace(stderr.Bytes()))
}
