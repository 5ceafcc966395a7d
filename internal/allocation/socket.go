package allocation

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

var errSocketBlocked = errors.New("its file system does not answer")

// socketRunners has a *blocking.Runner for each socket's path. It belongs to the whole process, because a blocked call
// outlives a config reload.
var socketRunners sync.Map

// onSocket runs a call that looks up a socket's path, which blocks if a file system on the way does. The wait does not
// end with ctx, so that a stop leaves behind only a call that is really blocked.
func onSocket(ctx context.Context, socket string, call func() error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), proc.CheckTimeout)
	defer cancel()
	runner, _ := socketRunners.LoadOrStore(socket, new(blocking.Runner))
	if err, returned := blocking.Call(ctx, runner.(*blocking.Runner), call); returned {
		return err
	}
	return fmt.Errorf("%s: %w", socket, errSocketBlocked)
}

func statSocket(ctx context.Context, socket string) error {
	return onSocket(ctx, socket, func() error {
		_, err := os.Stat(socket)
		return err
	})
}

// onPath is onSocket for a call with a result, on any path. A result that comes after the wait has ended is dropped.
func onPath[T any](ctx context.Context, path string, call func() (T, error)) (result T, err error) {
	made := make(chan T, 1)
	err = onSocket(ctx, path, func() error {
		value, err := call()
		made <- value
		return err
	})
	if err != nil {
		return result, err
	}
	return <-made, nil
}

func dialSocket(ctx context.Context, socket string) (net.Conn, error) {
	// The garbage collector closes a connection that is made after the wait has ended.
	return onPath(ctx, socket, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", socket) })
}
