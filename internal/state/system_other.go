//go:build !linux

package state

import (
	"errors"
	"io/fs"
	"os"
	"time"
)

const nonblocking = 0

func replace(*os.Root, string, []byte, fs.FileMode) error { return errors.ErrUnsupported }

func exchange(*os.Root, *os.File, string, []byte) error { return errors.ErrUnsupported }

func lockFolder(*os.Root) (*os.File, error) { return nil, errors.ErrUnsupported }

func uptime() time.Duration { return 0 }
