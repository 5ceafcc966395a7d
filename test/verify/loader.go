package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"
)

// cudaLoader runs each job in a worker process.
type cudaLoader struct {
	program string
}

func (l cudaLoader) start(ctx context.Context, gpu device, jobs []job, warmUp, measure time.Duration) (func() ([]outcome, error), error) {
	ctx, cancel := context.WithTimeout(ctx, warmUp+measure+patience)
	var children []*child
	wait := func() ([]outcome, error) {
		defer cancel()
		outcomes := make([]outcome, len(children))
		errs := make([]error, len(children))
		for i, c := range children {
			outcomes[i], errs[i] = c.finish()
		}
		return outcomes, errors.Join(errs...)
	}
	abandon := func(err error) error {
		cancel()
		_, _ = wait()
		return err
	}
	for _, j := range jobs {
		c, err := l.spawn(ctx, gpu, order{Job: j, WarmUp: warmUp, Measure: measure})
		if err != nil {
			return nil, abandon(err)
		}
		children = append(children, c)
	}
	for _, c := range children {
		var ready bool
		if c.answers.Decode(&ready) != nil {
			_, err := c.finish()
			return nil, abandon(err)
		}
	}
	// Contexts take unequal times to make, so the workers wait for this to begin together.
	for _, c := range children {
		_ = c.gate.Close()
	}
	return wait, nil
}

type child struct {
	cmd     *exec.Cmd
	gate    io.Closer
	answers *json.Decoder
	stderr  bytes.Buffer
}

func (l cudaLoader) spawn(ctx context.Context, gpu device, o order) (*child, error) {
	text, err := json.Marshal(o)
	if err != nil {
		return nil, err
	}
	env := []string{"CUDA_VISIBLE_DEVICES=" + gpu.uuid, "CUDA_CACHE_DISABLE=1"}
	c := &child{cmd: command(ctx, env, l.program, workerArgument, string(text))}
	c.cmd.Stderr = &c.stderr
	if c.gate, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.answers = json.NewDecoder(stdout)
	return c, c.cmd.Start()
}

func (c *child) finish() (outcome, error) {
	var o outcome
	err := c.answers.Decode(&o)
	if exit := c.cmd.Wait(); exit != nil {
		err = exit
	}
	if err != nil {
		return o, fmt.Errorf("the load failed (%w): %s", err, bytes.TrimSpace(c.stderr.Bytes()))
	}
	return o, nil
}
