package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var clearFormat = Format{Name: "clear", Version: 1}

// ClearRequest is an operator's word that a GPU's latched faults are dealt with. It waits in a file of its own until the
// Collector takes it, at its next collection or start. It does not cover a fault that comes after it.
type ClearRequest struct {
	GPU  device.Key `json:"gpu"`
	User string     `json:"user"`

	// Asked is when it was made, and File its name in the private folder. Reading the file sets both.
	Asked Clock  `json:"-"`
	File  string `json:"-"`
}

// RequestClear leaves a request. Only root and the Collector's user can; for others the error is fs.ErrPermission.
func (r *Receiver) RequestClear(now Clock, request ClearRequest) error {
	private, err := r.OpenPrivate()
	if err != nil {
		return err
	}
	defer closeFolder(private)
	file, err := Encode(clearFormat, now, &request)
	if err != nil {
		return err
	}
	// The Collector's user must be able to read a request from root. The folder keeps all others out.
	return replace(private, "clear-"+rand.Text()+".json", file.bytes, 0o644)
}

// ClearRequests returns the requests that the Collector has not dealt with yet.
func (r *Receiver) ClearRequests() ([]ClearRequest, error) {
	private, err := r.OpenPrivate()
	if err != nil {
		return nil, err
	}
	defer closeFolder(private)
	open, err := private.Open(".")
	if err != nil {
		return nil, err
	}
	defer open.Close()
	return clearRequests(private, open, func(string) {})
}

// ClearRequests returns the waiting requests. One that cannot be read is set aside, and named in the error.
func (f *Folder) ClearRequests() ([]ClearRequest, error) {
	return clearRequests(f.private, f.lock, func(name string) { _, _ = SetAside(f.private, name) }) // else it is named again
}

// Done removes a request. Call it when its effect has been saved.
func (f *Folder) Done(request ClearRequest) error {
	return unlessMissing(f.private.Remove(request.File))
}

// clearRequests lists the folder through open, which costs a Collector less than opening it at each collection.
func clearRequests(private *os.Root, open *os.File, unreadable func(name string)) (requests []ClearRequest, errs error) {
	if _, err := open.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	names, errs := open.Readdirnames(-1)
	for _, name := range names {
		if !strings.HasPrefix(name, "clear-") || !strings.HasSuffix(name, ".json") {
			continue
		}
		if found, _, err := read[ClearRequest](private, name, clearFormat); err == nil {
			found.Data.Asked, found.Data.File = found.Saved, name
			requests = append(requests, *found.Data)
		} else if unlessMissing(err) != nil {
			unreadable(name)
			errs = errors.Join(errs, fmt.Errorf("%s/%s: %w", private.Name(), name, err))
		}
	}
	return requests, errs
}
