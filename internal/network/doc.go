// Package network reads from sysfs the InfiniBand and RoCE ports that serve GPUs.
//
// It does not use prometheus/procfs. That library's InfiniBandDevice reads every counter of a port, some fifty files that
// each ask the firmware, and gives nothing of the adapter if one of them is garbled or the port has no rate.
package network
