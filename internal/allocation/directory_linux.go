package allocation

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// settleTime lets a step daemon enter the cgroup that it has made, and jobs that start together share one scan.
const settleTime = 250 * time.Millisecond

// watchDirectory calls created after something is made in dir, until ctx ends or dir is removed.
func watchDirectory(ctx context.Context, dir string, created func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return
	}
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	defer context.AfterFunc(ctx, func() { _ = events.SetReadDeadline(time.Now()) })() // It fails only once the file is closed.
	buffer := make([]byte, 4096)
	// Adding the watch again changes nothing, unless the directory is gone or is a new one.
	for ctx.Err() == nil {
		if _, err := unix.InotifyAddWatch(fd, dir, unix.IN_CREATE); err != nil {
			return
		}
		if _, err := events.Read(buffer); err != nil {
			return
		}
		select {
		case <-time.After(settleTime):
			created()
		case <-ctx.Done():
		}
	}
}

// inodeOf tells a directory from an earlier one with the same path.
func inodeOf(dir string) (uint64, error) {
	var stat unix.Stat_t
	err := unix.Stat(dir, &stat)
	return stat.Ino, err
}
