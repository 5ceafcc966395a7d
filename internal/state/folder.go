package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ErrInUse is for a folder that another Collector has open.
var ErrInUse = errors.New("another Collector is using it")

// Folder is one receiver's state, locked against other processes. It belongs to one goroutine.
type Folder struct {
	public, private *os.Root
	lock            *os.File
}

// Open makes the receiver's folder if need be, and locks it.
func Open(directory, receiver string) (*Folder, error) {
	_, err := os.Stat(directory)
	if isNew := errors.Is(err, fs.ErrNotExist); isNew {
		// The mode is set apart, so that no umask keeps other users from the verdicts.
		if err = os.MkdirAll(directory, 0o755); err == nil {
			err = os.Chmod(directory, 0o755)
		}
	}
	if err != nil {
		return nil, err
	}
	top, err := os.OpenRoot(directory)
	if err != nil {
		return nil, err
	}
	defer closeFolder(top)
	receivers, err := MakeFolder(top, receiversFolder, 0o755)
	if err != nil {
		return nil, err
	}
	defer closeFolder(receivers)

	f := &Folder{}
	if f.public, err = MakeFolder(receivers, folderName(receiver), 0o755); err == nil {
		f.private, err = MakeFolder(f.public, privateFolder, 0o700)
	}
	if err == nil {
		// The lock is on the private folder, which no other user can open and so hold against the Collector.
		f.lock, err = lockFolder(f.private)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	f.removeUnfinished()
	return f, nil
}

// MakeFolder is OpenFolder for a folder that may have to be made first.
func MakeFolder(in *os.Root, name string, mode fs.FileMode) (*os.Root, error) {
	if err := in.Mkdir(name, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	folder, err := OpenFolder(in, name)
	if err != nil {
		return nil, err
	}
	if err := folder.Chmod(".", mode); err != nil {
		closeFolder(folder)
		return nil, err
	}
	return folder, nil
}

func closeFolder(folder *os.Root) {
	if folder != nil {
		_ = folder.Close() // closing a folder cannot lose anything
	}
}

// Close unlocks the folder.
func (f *Folder) Close() {
	if f.lock != nil {
		f.removeUnfinished()
		f.lock.Close()
		f.lock = nil
	}
	closeFolder(f.private)
	closeFolder(f.public)
}

// Private returns the folder that only the Collector's user can read. It is open until Close.
func (f *Folder) Private() *os.Root { return f.private }

func (f *Folder) of(format Format) *os.Root {
	if format.Public {
		return f.public
	}
	return f.private
}

// removeUnfinished removes the temporary files of writes, such as a kill leaves.
func (f *Folder) removeUnfinished() {
	for _, dir := range []*os.Root{f.public, f.private} {
		names, _ := fs.Glob(dir.FS(), ".*.json[0-9]*") // the pattern is valid
		for _, name := range names {
			_ = dir.Remove(name) // it does no harm where it is
		}
	}
}

// Write replaces a file atomically.
func (f *Folder) Write(file Encoded) error {
	if file.format.Frequent {
		return exchange(f.private, f.lock, file.format.file(), file.bytes)
	}
	mode := fs.FileMode(0o600)
	if file.format.Public {
		mode = 0o644
	}
	return replace(f.of(file.format), file.format.file(), file.bytes, mode)
}

// Remove removes a file, if it exists.
func (f *Folder) Remove(format Format) error {
	if err := f.of(format).Remove(format.file()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Load returns a file's data and when it was saved, or nil if there is no such file. A file that cannot be read is set
// aside under another name, and the error says why and where. If even that fails the error is ErrNotSetAside, and the
// file must not be written.
func Load[T any](f *Folder, format Format) (*T, Clock, error) {
	dir := f.of(format)
	found, _, err := read[T](dir, format.file(), format)
	switch {
	case err == nil:
		return found.Data, found.Saved, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, Clock{}, nil
	}
	aside, failure := SetAside(dir, format.file())
	if failure != nil {
		return nil, Clock{}, fmt.Errorf("%s: %w, and %w: %w", filepath.Join(dir.Name(), format.file()), err, ErrNotSetAside, failure)
	}
	return nil, Clock{}, fmt.Errorf("%s: %w. It has been kept as %s", filepath.Join(dir.Name(), format.file()), err, aside)
}

// ErrNotSetAside is for an unreadable file that is still in its place.
var ErrNotSetAside = errors.New("it cannot be set aside")

// mostSetAside bounds the unreadable copies of one file. Past it, the oldest is removed.
const mostSetAside = 8

// SetAside renames a file that cannot be read, so that it is not overwritten, and returns its new name.
func SetAside(dir *os.Root, name string) (string, error) {
	prefix := name + ".unreadable-"
	aside := prefix + time.Now().UTC().Format("20060102T150405.000000")
	if err := dir.Rename(name, aside); err != nil {
		return "", err
	}
	entries, _ := fs.ReadDir(dir.FS(), ".") // without the list, none is removed
	copies := slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), prefix) })
	for _, old := range copies[:max(len(copies)-mostSetAside, 0)] {
		_ = dir.Remove(old.Name()) // it does no harm where it is
	}
	return aside, nil
}
