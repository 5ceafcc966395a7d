// Package nvml reads NVIDIA GPUs through NVML. It is the only importer of
// go-nvml: it checks each symbol before calling it, converts to base units and
// leaves out every answer that cannot be true.
package nvml

// DefaultLibrary is found through the loader's search path.
const DefaultLibrary = "libnvidia-ml.so.1"
