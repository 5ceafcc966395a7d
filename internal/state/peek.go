package state

import (
	"errors"
	"io/fs"
	"os"
)

// Peek returns the data of a file in a receiver's private folder, or nil if there is no such file. Unlike Load it changes
// nothing, so the Collector may be running.
func Peek[T any](private *os.Root, format Format) (data *T, err error) {
	// A Frequent file is written over once it has been replaced, which a slow reader can see.
	for range 3 {
		var found content[T]
		if found, _, err = read[T](private, format.file(), format); err == nil || errors.Is(err, fs.ErrNotExist) {
			return found.Data, nil
		}
	}
	return nil, err
}
