package state

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

const nonblocking = unix.O_NONBLOCK

func replace(dir *os.Root, name string, data []byte, mode fs.FileMode) error {
	file, err := renameio.NewPendingFile(name, renameio.WithRoot(dir), renameio.WithPermissions(mode), renameio.IgnoreUmask())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }() // what it cannot remove goes at the next start
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// exchange replaces a file atomically by writing over a spare one and swapping the two. That makes no new file, for which
// the file system would allocate blocks and start a write to the disk each time. open is dir as an open file.
func exchange(dir *os.Root, open *os.File, name string, data []byte) error {
	spare := "." + name + "0"
	file, err := dir.OpenFile(spare, os.O_WRONLY|os.O_CREATE|nonblocking, 0o600)
	if err != nil {
		return err
	}
	// Blanks keep the length the same from one write to the next. A length that changed could reach the disk before the
	// content does, and a power cut would then leave the file damaged.
	for len(data)%paddedTo != 0 {
		data = append(data, ' ')
	}
	_, err = file.Write(data)
	if length, _ := file.Seek(0, io.SeekEnd); err == nil && length != int64(len(data)) {
		err = file.Truncate(int64(len(data)))
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	// There is nothing to swap with the first time, and some file systems cannot.
	if unix.Renameat2(int(open.Fd()), spare, int(open.Fd()), name, unix.RENAME_EXCHANGE) != nil {
		return dir.Rename(spare, name)
	}
	return nil
}

// lockFolder returns the open folder that holds the lock. The kernel lets go of it however the process ends.
func lockFolder(folder *os.Root) (*os.File, error) {
	file, err := folder.Open(".")
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, ErrInUse
		}
		return nil, os.NewSyscallError("flock", err)
	}
	return file, nil
}

func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel that NVML runs on has this clock
	return time.Duration(now.Nano())
}
