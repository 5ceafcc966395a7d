// Package health turns readings and XIDs into a verdict on each GPU.
package health

import "github.com/otelcol-gpu/otelcol-gpu/internal/gpu"

func application(action gpu.Action, meaning string) gpu.XIDEntry {
	return gpu.XIDEntry{Class: gpu.XIDApplication, Action: action, Meaning: meaning}
}

func warning(action gpu.Action, meaning string) gpu.XIDEntry {
	return gpu.XIDEntry{Class: gpu.XIDWarning, Action: action, Meaning: meaning}
}

func fatal(action gpu.Action, meaning string) gpu.XIDEntry {
	return gpu.XIDEntry{Class: gpu.XIDFatal, Action: action, Meaning: meaning}
}

// Whether an NVLink error is fatal depends on details that the code does not carry.
// If it is, the driver's recovery action or a link going down says so.
var linkError = warning(gpu.ActionCheckFabric, "an NVLink reported an error")

// The actions follow NVIDIA's XID catalogue. The classes are model-labelled.
var catalogue = map[int]gpu.XIDEntry{
	8:   warning(gpu.ActionRestartApplication, "work on the GPU stopped making progress"),
	13:  application(gpu.ActionRestartApplication, "a kernel raised an exception, such as an illegal instruction or address"),
	31:  application(gpu.ActionRestartApplication, "a kernel touched memory that is not mapped"),
	32:  application(gpu.ActionRestartApplication, "the GPU was sent a broken command stream"),
	43:  application(gpu.ActionNone, "an application's work was stopped after its own fault"),
	45:  application(gpu.ActionNone, "work was cleaned up after a kill or another error"),
	46:  fatal(gpu.ActionReset, "the GPU timed out"),
	48:  fatal(gpu.ActionReset, "memory had an error that ECC could not correct"),
	54:  fatal(gpu.ActionCheckPower, "the auxiliary power cable is not connected"),
	62:  fatal(gpu.ActionReset, "one of the GPU's microcontrollers halted"),
	63:  warning(gpu.ActionWatch, "a bad memory row or page was marked for replacement"),
	64:  fatal(gpu.ActionReset, "a bad memory row or page could not be marked for replacement"),
	68:  application(gpu.ActionRestartApplication, "the video decoder raised an exception"),
	69:  application(gpu.ActionRestartApplication, "the graphics engine was given an invalid command"),
	74:  linkError,
	79:  fatal(gpu.ActionReboot, "the GPU can no longer be reached over PCIe"),
	92:  warning(gpu.ActionWatch, "ECC is correcting errors at a high rate"),
	94:  warning(gpu.ActionRestartApplication, "a memory error could not be corrected, but harmed only one application"),
	95:  fatal(gpu.ActionReset, "a memory error could be neither corrected nor kept to one application"),
	109: warning(gpu.ActionReset, "switching between applications timed out; reset only if it recurs with others"),
	110: fatal(gpu.ActionReset, "the GPU detected a security fault"),
	119: fatal(gpu.ActionReset, "the GPU's firmware (GSP) did not answer in time"),
	120: fatal(gpu.ActionReset, "the GPU's firmware (GSP) failed"),
	121: warning(gpu.ActionWatch, "the link to the CPU (C2C) had errors that were corrected"),
	136: fatal(gpu.ActionReset, "a link could not be trained"),
	140: fatal(gpu.ActionReset, "the driver could not recover from a memory error"),
	143: fatal(gpu.ActionReset, "the GPU failed to initialise"),
	144: linkError, 145: linkError, 146: linkError, 147: linkError, 148: linkError, 149: linkError, 150: linkError,
	154: warning(gpu.ActionWatch, "the recovery that the driver asks for has changed"),
	158: fatal(gpu.ActionReset, "the GPU timed out and cannot go on"),
	171: fatal(gpu.ActionReset, "DRAM had an error that ECC could not correct"),
	172: fatal(gpu.ActionReset, "SRAM had an error that ECC could not correct"),
}

// Describe returns the catalogue's entry. A code that it lacks is a warning.
func Describe(code int) gpu.XIDEntry {
	if entry, ok := catalogue[code]; ok {
		return entry
	}
	return warning(gpu.ActionWatch, "not in this catalogue; see the kernel log and NVIDIA's list of XIDs")
}
