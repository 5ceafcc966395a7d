#!/bin/sh
# Prints the directory of go-nvml's nvml.h.
set -eu
module=github.com/NVIDIA/go-nvml
cd "$(dirname "$0")/../.."
go mod download $module
go list -m -f '{{.Dir}}/pkg/nvml' $module
