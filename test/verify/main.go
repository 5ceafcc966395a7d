// Command verify checks the Collector's figures on a real GPU, under loads whose truth is known.
// docs/verify-gpu.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

const (
	exitAgrees = iota
	exitDiffers
	exitCannotRun
	exitInconclusive
)

// exitIfChild does the work of a process that the check itself started, and ends it.
func exitIfChild() {
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == workerArgument:
		err = runWorker(os.Args[2], os.Stdout)
	case len(os.Args) == 4 && os.Args[1] == batchArgument:
		err = runBatchProbe(os.Args[2], os.Args[3], os.Stdout)
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitCannotRun)
	}
	os.Exit(0)
}

func main() {
	exitIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status, err := run(ctx, os.Args[1:], os.Stdout)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "verify-gpu:", err)
	}
	os.Exit(status)
}

func run(ctx context.Context, args []string, out io.Writer) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return exitCannotRun, err
	}
	c := check{
		self:     self,
		recorder: filepath.Join(filepath.Dir(self), "libnvml-recorder.so"),
		smi:      "nvidia-smi",
		loader:   cudaLoader{program: self},
		rootPath: "/",
		timing:   timing{interval: time.Second, settle: 4 * time.Second, window: 10 * time.Second, round: 20 * time.Second},
		progress: os.Stderr,
	}
	flags := flag.NewFlagSet("verify-gpu", flag.ExitOnError)
	flags.StringVar(&c.bin, "bin", filepath.Dir(self), "the directory that holds otelcol-gpu and gpuwatch")
	flags.StringVar(&c.selector, "gpu", "0", "the GPU's index, UUID or PCI bus id")
	flags.StringVar(&c.recording, "recording", "recording", "where the driver's answers go, as NAME.ini, .omit and .calls; \"\" records nothing")
	flags.IntVar(&c.pairs, "pairs", 8, "pairs of throughput rounds, one with the Collector and one without; 0 skips them")
	if err := flags.Parse(args); err != nil {
		return exitCannotRun, err
	}
	if flags.NArg() > 0 {
		return exitCannotRun, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if c.pairs < 0 || c.pairs == 1 {
		return exitCannotRun, errors.New("-pairs must be 0, or at least 2 to estimate the noise")
	}
	if c.bin, err = filepath.Abs(c.bin); err != nil {
		return exitCannotRun, err
	}
	return c.run(ctx, out)
}
