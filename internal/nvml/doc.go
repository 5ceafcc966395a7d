// Package nvml reads NVIDIA GPUs through NVML, and holds all that is NVIDIA's: units, quirks, XIDs and remedies. It checks
// each symbol before calling it, converts to base units and leaves out every answer that cannot be true.
//
// Library implements device.Driver on top of a binding (binding.go). The real binding is go-nvml, which no other package
// imports, with a few calls made in C instead (shim_*.go). A reading is one row of a table: fields, probes,
// indexedProbes or gpmMetrics.
package nvml

// DefaultLibrary is the file name that the dynamic loader searches for when no path is given.
const DefaultLibrary = "libnvidia-ml.so.1"
