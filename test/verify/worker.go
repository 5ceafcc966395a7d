package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"
)

const (
	workerArgument = "worker"

	spinPeriod = 40 * time.Millisecond
	// A short batch makes the job enter the driver often, where the Collector could hold it up.
	multiplyBatch = 8
	matrixSide    = 1024
	matrixBytes   = 4 * matrixSide * matrixSide
)

// order is a worker's argument, in JSON.
type order struct {
	Job             job
	WarmUp, Measure time.Duration
}

// step is one repetition of a job.
type step struct {
	do     func() error  // returns when the GPU has finished
	amount float64       // of bytes or operations in each
	period time.Duration // from one to the next; 0 leaves no gap
}

// runWorker answers true when it is ready, begins when its input closes, and answers with the outcome.
func runWorker(argument string, out io.Writer) error {
	var o order
	if err := json.Unmarshal([]byte(argument), &o); err != nil {
		return err
	}
	// A CUDA context is current on one thread.
	runtime.LockOSThread()
	s, err := prepare(o.Job)
	if err != nil {
		return err
	}
	answers := json.NewEncoder(out)
	if err := answers.Encode(true); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	if _, err := s.repeat(o.WarmUp); err != nil {
		return err
	}
	result, err := s.repeat(o.Measure)
	if err != nil {
		return err
	}
	return answers.Encode(result)
}

func prepare(j job) (step, error) {
	gpu, err := openCUDA()
	if err != nil {
		return step{}, err
	}
	size := j.MiB * mib
	memory, err := gpu.allocateOnes(size)
	if err != nil {
		return step{}, err
	}
	switch j.Activity {
	case hold:
		return step{do: func() error { return nil }, period: spinPeriod}, nil
	case spin:
		s := step{do: func() error { return gpu.spin(time.Duration(j.Duty * float64(spinPeriod))) }}
		if j.Duty < 1 {
			s.period = spinPeriod
		}
		return s, nil
	case upload:
		source, err := gpu.allocatePinned(size)
		return step{do: func() error { return gpu.upload(memory, source, size) }, amount: float64(size)}, err
	case multiply:
		return prepareMultiply(gpu, memory)
	}
	return step{}, fmt.Errorf("unknown activity %q", j.Activity)
}

// prepareMultiply takes room for three matrices, filled with ones.
func prepareMultiply(gpu *cuda, a devicePointer) (step, error) {
	b, product := a+matrixBytes, a+2*matrixBytes
	s := step{
		do:     func() error { return gpu.multiply(a, b, product, matrixSide, multiplyBatch) },
		amount: 2 * matrixSide * matrixSide * matrixSide * multiplyBatch,
	}
	if err := s.do(); err != nil {
		return s, err
	}
	last, err := gpu.readFloat(product + matrixBytes - 4)
	if err == nil && last != matrixSide {
		err = fmt.Errorf("the product's last element is %v, not %d", last, matrixSide)
	}
	return s, err
}

func (s step) repeat(d time.Duration) (outcome, error) {
	var busy time.Duration
	var count int
	start := time.Now()
	for time.Since(start) < d {
		began := time.Now()
		if err := s.do(); err != nil {
			return outcome{}, err
		}
		busy += time.Since(began)
		count++
		time.Sleep(time.Until(start.Add(time.Duration(count) * s.period)))
	}
	elapsed := time.Since(start).Seconds()
	return outcome{Busy: busy.Seconds() / elapsed, Rate: float64(count) * s.amount / elapsed}, nil
}
