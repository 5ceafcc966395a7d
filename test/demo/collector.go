package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	stopTimeout  = 10 * time.Second
	logTailLines = 10
)

// A port is one that deploy/config.yaml listens on.
type port struct{ variable, fallback string }

var (
	prometheusPort = port{"OTELCOL_GPU_PROMETHEUS_PORT", "9464"}
	healthPort     = port{"OTELCOL_GPU_HEALTH_PORT", "13133"}
	telemetryPort  = port{"OTELCOL_GPU_TELEMETRY_PORT", "8888"}
)

func (p port) address() string {
	return net.JoinHostPort("127.0.0.1", cmp.Or(os.Getenv(p.variable), p.fallback))
}

// checkFree keeps the demo from showing the metrics of some other process on the port.
func (p port) checkFree() error {
	listener, err := net.Listen("tcp", p.address())
	if err != nil {
		return fmt.Errorf("%w\nChoose another port with %s", err, p.variable)
	}
	return listener.Close()
}

type collector struct {
	cmd    *exec.Cmd
	url    string
	log    string
	exited chan struct{}
}

func startCollector(o options, simulated bool) (*collector, error) {
	for _, p := range []port{prometheusPort, healthPort, telemetryPort} {
		if err := p.checkFree(); err != nil {
			return nil, err
		}
	}
	cmd := exec.Command(o.binary, "--config", o.config)
	// In a group of its own it gets one signal, from stop, and not the terminal's as well.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if simulated {
		if err := simulate(cmd, o); err != nil {
			return nil, err
		}
	}
	log, err := os.Create(o.log)
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return nil, err
	}
	c := &collector{cmd: cmd, url: "http://" + prometheusPort.address() + "/metrics", log: o.log, exited: make(chan struct{})}
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // failure reports the exit status.
	}()
	return c, nil
}

func simulate(cmd *exec.Cmd, o options) error {
	library, err := filepath.Abs(o.simulator)
	if err != nil {
		return err
	}
	root, err := filepath.Abs(o.rootPath)
	if err != nil {
		return err
	}
	// Simulated GPUs and jobs must not get into this machine's real state.
	cmd.Args = append(cmd.Args, "--config",
		fmt.Sprintf("yaml:{receivers: {nvidia_gpu: {library_path: %q, root_path: %q, state_directory: ''}}}", library, root))
	cmd.Env = append(os.Environ(), "NVML_SIM_SCENARIO="+o.scenario)
	return nil
}

func (c *collector) stop() {
	// Signalling fails only if the process has already ended.
	_ = c.cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-c.exited:
	case <-time.After(stopTimeout):
		_ = c.cmd.Process.Kill()
		<-c.exited
	}
}

// failure explains an exit that nobody asked for.
func (c *collector) failure() error {
	log, err := os.ReadFile(c.log)
	if err != nil {
		return fmt.Errorf("the Collector stopped (%s): %w", c.cmd.ProcessState, err)
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	lines = lines[max(0, len(lines)-logTailLines):]
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return fmt.Errorf("the Collector stopped (%s). %s ends with:\n%s", c.cmd.ProcessState, c.log, strings.Join(lines, "\n"))
}
