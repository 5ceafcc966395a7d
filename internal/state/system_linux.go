package state

import (
	"errors"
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
