// Package pcie reads from sysfs the links between a PCI device and its root port.
package pcie
