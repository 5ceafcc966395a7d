// Package device holds the plain types that the other packages share: keys and kinds of devices, the table of
// readings, the snapshot of one collection, events, and the interface to a driver. It imports nothing of ours.
package device

//go:generate stringer -type=Reading,Fault,DriverState,WorkloadKind,QuotaSource,HealthState,Action,ConditionName,XIDClass,FindingKind,Cause,Bound -linecomment -output=generated_names.go
