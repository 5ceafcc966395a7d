//go:build !linux

package allocation

import (
	"context"
	"errors"
)

// watchDirectory has nothing to watch where there are no cgroups.
func watchDirectory(context.Context, string, func()) {}

func inodeOf(string) (uint64, error) { return 0, errors.ErrUnsupported }
