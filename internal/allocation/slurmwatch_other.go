//go:build !linux

package allocation

import "context"

// watchDirectory has nothing to watch where there are no cgroups.
func watchDirectory(context.Context, string, func()) {}
