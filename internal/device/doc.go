// Package device holds the plain types that the other packages share: devices,
// their readings, and the snapshot of one collection.
package device
