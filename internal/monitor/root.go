package monitor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// HostRoot returns path in the form that Config.RootPath needs, if it is a directory. If the file system there hangs,
// the path is taken unchecked: the GPUs can be read without it, and it may come back.
func HostRoot(ctx context.Context, path string, log *zap.Logger) (string, error) {
	return hostRoot(ctx, path, os.Stat, log)
}

func hostRoot(ctx context.Context, path string, stat func(string) (os.FileInfo, error), log *zap.Logger) (string, error) {
	root := filepath.Clean(cmp.Or(path, "/"))
	ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
	defer cancel()
	err, answered := blocking.Call(ctx, new(blocking.Runner), func() error {
		_, err := stat(root + "/.")
		return err
	})
	if !answered {
		log.Warn("root_path does not answer. It is used without being checked.", zap.String("root_path", root))
	}
	if err != nil {
		return "", fmt.Errorf("must be a directory: %w", err)
	}
	return root, nil
}
