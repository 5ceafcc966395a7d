// Package allocation knows the systems that hand out GPUs. It says which pod, job or other workload a process belongs
// to, which workloads were given a device, and what quota they have on it.
package allocation
