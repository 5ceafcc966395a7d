package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// Above these a GPU counts as in use. Graphics clients, and processes in other containers, are not listed.
const (
	idleMiB     = 128
	idlePercent = 2
)

// smi is the nvidia-smi program. It is only ever given queries.
type smi string

type device struct {
	uuid, name, driver string
}

func (s smi) query(ctx context.Context, gpu, subject string, fields ...string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	query := "--query-" + subject + "=" + strings.Join(fields, ",")
	out, err := command(ctx, nil, string(s), "--id="+gpu, query, "--format=csv,noheader,nounits").Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("no NVIDIA driver here (nvidia-smi is not on PATH), so nothing was checked")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said := strings.Join(strings.Fields(string(out)+" "+string(exit.Stderr)), " ")
		return nil, fmt.Errorf("nvidia-smi cannot read GPU %s (%w): %s", gpu, err, said)
	}
	if err != nil {
		return nil, err
	}
	var records [][]string
	for line := range strings.Lines(strings.TrimSpace(string(out))) {
		record := strings.Split(strings.TrimSpace(line), ", ")
		if len(record) != len(fields) {
			return nil, fmt.Errorf("nvidia-smi answered %s with %q", query, line)
		}
		records = append(records, record)
	}
	return records, nil
}

func (s smi) queryGPU(ctx context.Context, gpu string, fields ...string) ([]string, error) {
	records, err := s.query(ctx, gpu, "gpu", fields...)
	if err != nil {
		return nil, err
	}
	if len(records) != 1 {
		return nil, fmt.Errorf("%q names %d GPUs, and the check takes one", gpu, len(records))
	}
	return records[0], nil
}

func (s smi) queryProcesses(ctx context.Context, gpu device) ([][]string, error) {
	return s.query(ctx, gpu.uuid, "compute-apps", "pid", "used_memory")
}

// claim finds the GPU, and refuses one on which the loads would disturb others or have no known truth.
func (s smi) claim(ctx context.Context, selector string) (device, error) {
	record, err := s.queryGPU(ctx, selector, "uuid", "name", "driver_version", "mig.mode.current", "compute_mode")
	if err != nil {
		return device{}, err
	}
	gpu := device{uuid: record[0], name: record[1], driver: record[2]}
	if record[3] == "Enabled" {
		return gpu, fmt.Errorf("%s is in MIG mode, which hides its utilization; choose another with -gpu", gpu.uuid)
	}
	if mode := record[4]; mode == "Exclusive_Process" || mode == "Prohibited" {
		return gpu, fmt.Errorf("%s is in compute mode %s, so two processes cannot share it; choose another with -gpu", gpu.uuid, mode)
	}
	if err := s.requireNoProcess(ctx, gpu); err != nil {
		return gpu, err
	}
	var now view
	if err := s.sample(ctx, gpu, &now); err != nil {
		return gpu, err
	}
	if used, busy := now.mean(memoryUsed, 0), now.mean(utilization, 0); used > idleMiB || busy > idlePercent {
		return gpu, fmt.Errorf("%s is in use (%s MiB, %s%% busy); choose an idle GPU with -gpu", gpu.uuid, number(used), number(busy))
	}
	return gpu, nil
}

func (s smi) requireNoProcess(ctx context.Context, gpu device) error {
	processes, err := s.queryProcesses(ctx, gpu)
	if err == nil && len(processes) > 0 {
		err = fmt.Errorf("%s is in use by process %s; choose an idle GPU with -gpu", gpu.uuid, processes[0][0])
	}
	return err
}

// sample adds one reading of each figure. It leaves out those that are not numbers, such as [N/A].
func (s smi) sample(ctx context.Context, gpu device, into *view) error {
	record, err := s.queryGPU(ctx, gpu.uuid, smiFields()...)
	if err != nil {
		return err
	}
	for i, f := range smiFigures {
		if value, err := strconv.ParseFloat(record[i], 64); err == nil {
			into.add(f, 0, value)
		}
	}
	processes, err := s.queryProcesses(ctx, gpu)
	for _, process := range processes {
		pid, pidErr := strconv.ParseInt(process[0], 10, 64)
		used, usedErr := strconv.ParseFloat(process[1], 64)
		if pidErr == nil && usedErr == nil {
			into.add(processMemory, pid, used)
		}
	}
	return err
}

func smiFields() []string {
	var fields []string
	for _, f := range smiFigures {
		fields = append(fields, f.field)
	}
	return fields
}
