package allocation

import (
	"context"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// StartSlurm returns a Source that knows the jobs which have a cgroup on this node, until ctx ends.
func StartSlurm(context.Context, proc.Root, *zap.Logger) Source { return nil }
