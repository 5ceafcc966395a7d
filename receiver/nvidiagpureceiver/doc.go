//go:generate mdatagen metadata.yaml

// Package nvidiagpureceiver reports what each NVIDIA GPU and MIG device is
// doing, who uses it and whether it is healthy, from NVML.
package nvidiagpureceiver
