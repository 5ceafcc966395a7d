// Package proc reads processes, their cgroups and their users from the host's root directory.
//
// Any file there can block for good: on a network file system, or behind a lock that a process stuck in the GPU driver
// holds. So a collection reads them only through a Reader.
package proc
