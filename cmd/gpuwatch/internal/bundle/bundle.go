// Package bundle makes the archive for a vendor's ticket. docs/gpuwatch.md describes its files.
package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
)

// Bundle is what goes into the archive. Its exported fields are node.json. Each of its Add methods fills in one part, or
// notes why that is missing.
type Bundle struct {
	Version string    `json:"version"`
	Time    time.Time `json:"time"`
	// Since is the start of the history and of the kernel's lines. It is zero for all that is kept.
	Since time.Time `json:"since,omitzero"`
	// Names is true if users, workloads and processes are named.
	Names   bool      `json:"names_included"`
	Missing []Missing `json:"missing"`

	Machine  map[string]string `json:"machine"`
	Driver   *Driver           `json:"driver"`
	GPUs     []GPU             `json:"gpus"`
	Adapters []Adapter         `json:"adapters"`
	Ports    []Port            `json:"ports"`
	Notes    []doctor.Note     `json:"notes"`

	verdicts  []Verdicts
	history   *past.History
	kernelLog []string
	// hasKernelLog tells a log with no line of the drivers from one that could not be read.
	hasKernelLog bool
}

// Missing is a part that the archive lacks. Its texts quote no error, since a path can have a user's name in it.
type Missing struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Cause is for the user alone. It may be nil.
	Cause error `json:"-"`
}

// New returns an empty bundle.
func New(version string, now, since time.Time, names bool) *Bundle {
	return &Bundle{
		Version: version, Time: now.UTC().Truncate(time.Second), Since: since.UTC().Truncate(time.Second), Names: names,
		Missing: []Missing{}, Machine: map[string]string{},
		GPUs: []GPU{}, Adapters: []Adapter{}, Ports: []Port{}, Notes: []doctor.Note{},
	}
}

// Lacks notes a part that is missing.
func (b *Bundle) Lacks(what, why string, cause error) {
	b.Missing = append(b.Missing, Missing{what, why, cause})
}

// Name is that of the folder in the archive. It has no host name, which in a pod is the pod's.
func (b *Bundle) Name() string { return b.Time.Format("gpuwatch-bundle-20060102T150405Z") }

// Write writes the archive as tar.gz.
func (b *Bundle) Write(w io.Writer) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, file := range []struct {
		name    string
		present bool
		write   func(io.Writer) error
	}{
		{"summary.txt", true, func(w io.Writer) error { return writeLines(w, b.summary()) }},
		{"node.json", true, func(w io.Writer) error { return report.WriteJSON(w, b) }},
		{"verdicts.json", b.verdicts != nil, func(w io.Writer) error { return report.WriteJSON(w, b.verdicts) }},
		{"events.json", b.history != nil, func(w io.Writer) error { return report.WriteJSON(w, b.history.Events) }},
		{"samples.csv", b.history != nil, b.writeSamples},
		{"kernel.log", b.hasKernelLog, func(w io.Writer) error { return writeLines(w, b.kernelLog) }},
	} {
		if !file.present {
			continue
		}
		var content bytes.Buffer
		if err := file.write(&content); err != nil {
			return err
		}
		header := &tar.Header{Name: b.Name() + "/" + file.name, Mode: 0o600, Size: int64(content.Len()), ModTime: b.Time}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := content.WriteTo(archive); err != nil {
			return err
		}
	}
	return cmp.Or(archive.Close(), compressed.Close())
}

func writeLines(w io.Writer, lines []string) error {
	for _, line := range lines {
		if _, err := io.WriteString(w, line+"\n"); err != nil {
			return err
		}
	}
	return nil
}
