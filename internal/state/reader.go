package state

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
)

// Receiver is one receiver's folder, as another process than the Collector sees it. No way into it follows a symbolic
// link below the state directory, since the folder belongs to the Collector's user and root may be the one who looks.
type Receiver struct {
	// Name is the receiver's id in the Collector's config.
	Name   string
	public *os.Root
}

// OpenReceivers returns the folders in a state directory, in the order of their names. There are none if no Collector has
// kept state there. Close each when done.
func OpenReceivers(directory string) (all []*Receiver, errs error) {
	top, err := os.OpenRoot(directory)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer closeFolder(top)
	receivers, err := OpenFolder(top, receiversFolder)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer closeFolder(receivers)
	entries, errs := fs.ReadDir(receivers.FS(), ".")
	for _, entry := range entries {
		name, badName := url.PathUnescape(entry.Name())
		if badName != nil || entry.Type().IsRegular() {
			continue
		}
		if public, err := OpenFolder(receivers, entry.Name()); err == nil {
			all = append(all, &Receiver{name, public})
		} else {
			errs = errors.Join(errs, err)
		}
	}
	return all, errs
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Close closes the folder.
func (r *Receiver) Close() { closeFolder(r.public) }

// OpenPrivate opens the part that only root and the Collector's user may. For others its error is fs.ErrPermission.
func (r *Receiver) OpenPrivate() (*os.Root, error) { return OpenFolder(r.public, privateFolder) }
