// Package network reads from sysfs the InfiniBand and RoCE ports that serve GPUs.
package network
