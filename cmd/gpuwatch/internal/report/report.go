// Package report averages snapshots into what gpuwatch shows. docs/gpuwatch.md describes each field.
package report

import (
	"encoding/json"
	"io"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Report is the host, its GPUs and their workloads over a period. A nil pointer is a reading that is absent.
type Report struct {
	Time      time.Time  `json:"time"`
	Period    float64    `json:"period_seconds"`
	Host      Host       `json:"host"`
	Driver    Driver     `json:"driver"`
	GPUs      []GPU      `json:"gpus"`
	Workloads []Workload `json:"workloads"`
}

// Host is the machine.
type Host struct {
	Name         string     `json:"name"`
	LogicalCPUs  *int64     `json:"logical_cpus"`
	PhysicalCPUs *int64     `json:"physical_cpus"`
	CPU          *float64   `json:"cpu_utilization"`
	Cores        []*float64 `json:"core_utilization"`
	IOWait       *float64   `json:"io_wait"`
	MemoryUsed   *int64     `json:"memory_used_bytes"`
	MemoryTotal  *int64     `json:"memory_total_bytes"`
	Disks        []Disk     `json:"disks"`
}

// Disk is one whole block device.
type Disk struct {
	Name    string   `json:"name"`
	Read    *int64   `json:"read_bytes_per_second"`
	Written *int64   `json:"write_bytes_per_second"`
	Busy    *float64 `json:"utilization"`
}

// Driver is the GPUs' driver.
type Driver struct {
	State   string  `json:"state"`
	Version *string `json:"version"`
}

// Device is what a GPU and a MIG device both have.
type Device struct {
	Key            device.Key `json:"uuid"`
	Name           *string    `json:"name"`
	Utilization    *float64   `json:"utilization"`
	SMActivity     *float64   `json:"sm_activity"`
	TensorActivity *float64   `json:"tensor_activity"`
	MemoryUsed     *int64     `json:"memory_used_bytes"`
	MemoryPeak     *int64     `json:"memory_peak_bytes"`
	MemoryTotal    *int64     `json:"memory_total_bytes"`
	Processes      *int64     `json:"process_count"`
	Flags          []Flag     `json:"flags"`
}

// GPU is a whole GPU.
type GPU struct {
	Index int `json:"index"`
	Device
	BusID             *string    `json:"pci_bus_id"`
	Health            *Health    `json:"health"`
	UtilizationPeak   *float64   `json:"utilization_peak"`
	Bandwidth         *float64   `json:"memory_bandwidth_utilization"`
	Temperature       *float64   `json:"temperature_celsius"`
	TemperatureLimit  *float64   `json:"temperature_limit_celsius"`
	TemperatureMargin *float64   `json:"temperature_margin_celsius"`
	Power             *float64   `json:"power_watts"`
	PowerLimit        *float64   `json:"power_limit_watts"`
	Energy            *float64   `json:"energy_joules"`
	SMClock           *int64     `json:"sm_clock_hertz"`
	MemoryClock       *int64     `json:"memory_clock_hertz"`
	Fans              []float64  `json:"fan_speeds"`
	PCIeTransmit      *int64     `json:"pcie_transmit_bytes_per_second"`
	PCIeReceive       *int64     `json:"pcie_receive_bytes_per_second"`
	Throttled         *float64   `json:"throttled"`
	Throttles         []Throttle `json:"throttle_reasons"`
	MIG               []MIG      `json:"mig_devices"`
}

// Health is the verdict on a GPU or a network port at the end of the period.
type Health struct {
	State      string      `json:"state"`
	Action     string      `json:"action"`
	Conditions []Condition `json:"conditions"`
}

// Condition is one thing that is wrong.
type Condition struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
	// Drains is true if the node should take no new work while the condition holds.
	Drains bool `json:"drains"`
	// Collector is set for a condition that only the Collector knows of.
	Collector *Origin `json:"collector,omitempty"`
}

// Origin says how old the Collector's verdict is. Stale is true if it has stopped reading the GPUs.
type Origin struct {
	Age   float64 `json:"age_seconds"`
	Stale bool    `json:"stale"`
}

// Throttle is a reason that held the clocks down for a fraction of the period.
type Throttle struct {
	Reason   string  `json:"reason"`
	Fraction float64 `json:"fraction"`
}

// MIG is a MIG device.
type MIG struct {
	Device
	Profile         *string `json:"profile"`
	GPUInstance     int     `json:"gpu_instance_id"`
	ComputeInstance int     `json:"compute_instance_id"`
}

// Workload is a pod, a container, a job, a service or a user that holds a GPU at the end of the period.
type Workload struct {
	Kind      string    `json:"kind"`
	ID        string    `json:"id"`
	User      *string   `json:"user"`
	Flags     []Flag    `json:"flags"`
	Devices   []Holding `json:"devices"`
	Processes []Process `json:"processes"`
	Names
}

// Names is what a container's engine or a job's scheduler says of a workload. What does not apply is left out.
type Names struct {
	ContainerName string `json:"container_name,omitempty"`
	JobName       string `json:"job_name,omitempty"`
	ArrayID       string `json:"array_id,omitempty"`
	Account       string `json:"account,omitempty"`
	Partition     string `json:"partition,omitempty"`
}

// Use is what a workload or a process uses of one device.
type Use struct {
	Key         device.Key `json:"uuid"`
	Utilization *float64   `json:"utilization"`
	MemoryUsed  *int64     `json:"memory_used_bytes"`
}

// Holding is a workload's use of a device, with its quotas.
type Holding struct {
	Use
	ComputeLimit *float64 `json:"compute_limit"`
	MemoryLimit  *int64   `json:"memory_limit_bytes"`
	Allocated    bool     `json:"allocated"`
}

// Process is a process on at least one device.
type Process struct {
	PID        int      `json:"pid"`
	InnerPID   *int     `json:"container_pid"`
	Executable *string  `json:"executable"`
	Owner      *string  `json:"owner"`
	CPU        *float64 `json:"cpu_cores"`
	Resident   *int64   `json:"resident_bytes"`
	Devices    []Use    `json:"devices"`
}

// WriteJSON writes a report or a diagnosis as JSON.
func WriteJSON[R any](w io.Writer, report R) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

// WriteYAML writes the same as YAML. It converts the JSON, so that the fields of the two cannot differ.
func WriteYAML[R any](w io.Writer, report R) error {
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	useBlockStyle(&document)
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return encoder.Encode(&document)
}

// useBlockStyle replaces JSON's braces and brackets by YAML's indentation, and takes the quotes off keys. Values keep
// theirs, so that no reader takes a text for a number or a boolean.
func useBlockStyle(node *yaml.Node) {
	for i, child := range node.Content {
		if child.Kind != yaml.ScalarNode || node.Kind == yaml.MappingNode && i%2 == 0 {
			child.Style = 0
		}
		useBlockStyle(child)
	}
}
