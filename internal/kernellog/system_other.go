//go:build !linux

package kernellog

import (
	"errors"
	"syscall"
)

func readNow(syscall.RawConn, []byte) (int, error) { return 0, errors.ErrUnsupported }

func isOtherDevice(string) bool { return false }

func readSyslog([]byte) (int, error) { return 0, errors.ErrUnsupported }

func printsTime() bool { return false }
