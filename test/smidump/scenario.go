// Package smidump turns the output of `nvidia-smi -q -x` into a scenario for the simulated driver.
package smidump

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/test/symbols"
)

// maxGPUs is MAX_GPUS of testdata/simulator/sim.h.
const maxGPUs = 80

// Scenario is a converted dump.
type Scenario struct {
	Text string
	GPUs int
	// Omitted lists the simulator's symbols that the dump's driver lacks.
	Omitted []string
	// Warnings name what the dump says and the scenario does not.
	Warnings []string
}

// Convert reads a dump. Its errors name the cause and call the input "it".
func Convert(r io.Reader) (Scenario, error) {
	root, err := read(r)
	if err != nil {
		return Scenario{}, err
	}
	gpus, complaint := root.all("gpu"), root.text("error_string")
	switch {
	case len(gpus) == 0 && complaint != "":
		return Scenario{}, fmt.Errorf("it lists no GPU, and says %.200q", complaint)
	case len(gpus) == 0:
		return Scenario{}, errors.New("it lists no GPU")
	case len(gpus) > maxGPUs:
		return Scenario{}, fmt.Errorf("it lists %d GPUs, and the simulator plays at most %d", len(gpus), maxGPUs)
	}

	c := converter{uuids: map[string]bool{}}
	c.out.WriteString("# Converted from the output of nvidia-smi -q -x.\n")
	c.writeDriver(root)
	if complaint != "" {
		c.warn("nvidia-smi said %.200q", complaint)
	}
	if attached, ok := c.integer(root, "attached_gpus"); ok && int(attached) != len(gpus) {
		c.warn("%d GPUs are attached, and the dump describes %d", attached, len(gpus))
	}
	for index, gpu := range gpus {
		c.writeGPU(index, gpu)
	}
	if c.err != nil {
		return Scenario{}, c.err
	}
	return Scenario{Text: c.out.String(), GPUs: len(gpus), Omitted: c.driver.lacks(), Warnings: c.warnings}, nil
}

// Save writes BASE.ini and BASE.omit.
func (s Scenario) Save(base string) error {
	if err := os.MkdirAll(filepath.Dir(base), 0o755); err != nil {
		return err
	}
	if err := symbols.WriteOmitted(base+".omit", s.Omitted); err != nil {
		return err
	}
	return os.WriteFile(base+".ini", []byte(s.Text), 0o644)
}

// converter writes a scenario section by section. It keeps the first error and goes on.
type converter struct {
	out      strings.Builder
	section  string
	driver   version
	uuids    map[string]bool
	warnings []string
	err      error
}

func (c *converter) begin(format string, args ...any) {
	c.section = fmt.Sprintf(format, args...)
	fmt.Fprintf(&c.out, "\n[%s]\n", c.section)
}

// set writes a value of the converter's own making. Text from the dump goes through setText.
func (c *converter) set(key string, value any) { fmt.Fprintf(&c.out, "%s = %v\n", key, value) }

func (c *converter) setIf(key string, value any, known bool) {
	if !known {
		value = "unsupported"
	}
	c.set(key, value)
}

// setText quotes, so that the simulator takes the text as it is. element.text has put it on one line.
func (c *converter) setText(key, text string) { c.setIf(key, `"`+text+`"`, !isPlaceholder(text)) }

func (c *converter) warn(format string, args ...any) {
	c.warnings = append(c.warnings, c.section+": "+fmt.Sprintf(format, args...))
}

func (c *converter) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(c.section+": "+format, args...)
	}
}
