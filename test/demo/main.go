// Command demo is `make run`: it starts the Collector and shows what its Prometheus endpoint serves.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	pollInterval = time.Second
	clearScreen  = "\x1b[H\x1b[2J"
)

var errNoDriver = errors.New("this machine has no NVIDIA driver")

type options struct {
	binary, config, log           string
	simulator, scenario, rootPath string
	simulate                      bool
}

func main() {
	var o options
	flag.StringVar(&o.binary, "collector", "bin/otelcol-gpu", "the Collector binary")
	flag.StringVar(&o.config, "config", "deploy/config.yaml", "its config")
	flag.StringVar(&o.log, "log", "build/run.log", "where its log goes")
	flag.StringVar(&o.simulator, "simulator", "build/simulator/libnvidia-ml.so.1", "the driver to use if the machine has none")
	flag.StringVar(&o.scenario, "scenario", "testdata/scenarios/h100x8.ini", "what the simulated driver shows")
	flag.StringVar(&o.rootPath, "root", "testdata/host", "the root_path that holds the simulated processes")
	flag.BoolVar(&o.simulate, "simulate", false, "use the simulated driver even if the machine has one")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "otelcol-gpu:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	fmt.Printf("Starting %s with %s. Ctrl-C stops it.\n", o.binary, o.config)
	if !o.simulate {
		err := watch(ctx, o, false)
		if !errors.Is(err, errNoDriver) {
			return err
		}
		fmt.Printf("Restarting with the simulated driver: %v.\n", err)
	}
	if _, err := os.Stat(o.scenario); err != nil {
		return fmt.Errorf("no such scenario: %w", err)
	}
	return watch(ctx, o, true)
}

// watch runs one Collector and shows each collection until ctx ends. On the machine's own driver it
// returns errNoDriver if there is none; a driver that goes away later is shown, not simulated.
func watch(ctx context.Context, o options, simulated bool) error {
	c, err := startCollector(o, simulated)
	if err != nil {
		return err
	}
	defer c.stop()

	source := "Driver: this machine's"
	if simulated {
		source = "Driver: SIMULATED (" + printable(o.scenario) + ")"
	}
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	var shown string
	for driverFound := simulated; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-c.exited:
			return c.failure()
		case <-ticker.C:
		}
		// The endpoint is down, then empty, until the first collection.
		s, err := scrape(ctx, c.url)
		if err != nil || s.state == "" {
			continue
		}
		if !driverFound && s.driverAbsent() {
			return fmt.Errorf("%w (%s)", errNoDriver, s.state)
		}
		driverFound = driverFound || len(s.devices) > 0

		screen := fmt.Sprintf("%s\n\n%s\n%d series at %s\nCollector log: %s. Ctrl-C stops it.\n",
			source, s, s.series, c.url, printable(o.log))
		if screen != shown {
			show(screen)
			shown = screen
		}
	}
}

func show(screen string) {
	separator := "\n"
	if info, err := os.Stdout.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb" {
		separator = clearScreen
	}
	fmt.Print(separator, screen)
}
