package nvidiagpureceiver

import (
	"cmp"
	"context"
	"fmt"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// checkedRoot returns what check makes of root_path. If the file system there hangs, it returns the path unchecked: the
// GPUs can be read without it, and it may come back.
func checkedRoot(ctx context.Context, path string, check func(string) (string, error), log *zap.Logger) (string, error) {
	type result struct {
		root string
		err  error
	}
	ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
	defer cancel()
	checked, answered := blocking.Call(ctx, new(blocking.Runner), func() (r result) {
		r.root, r.err = check(path)
		return r
	})
	switch {
	case !answered:
		log.Warn("root_path does not answer; starting without checking it", zap.String("root_path", path))
		return cmp.Or(path, "/"), nil
	case checked.err != nil:
		return "", fmt.Errorf("root_path %w", checked.err)
	}
	return checked.root, nil
}
