// Command convert is `make scenario`: it turns the output of `nvidia-smi -q -x` into a scenario for the simulated driver.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/test/smidump"
)

func main() {
	dir := flag.String("dir", "build/scenarios", "where the scenario goes, under the dump's name")
	flag.Parse()
	if flag.NArg() != 1 || flag.Arg(0) == "" {
		fmt.Fprintln(os.Stderr, "usage: make scenario DUMP=FILE, where FILE holds the output of `nvidia-smi -q -x`")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *dir, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(dump, dir string, out io.Writer) error {
	file, err := os.Open(dump)
	if err != nil {
		return err
	}
	defer file.Close()
	scenario, err := smidump.Convert(file)
	if err != nil {
		return fmt.Errorf("cannot convert %s: %w", dump, err)
	}
	base := filepath.Join(dir, strings.TrimSuffix(filepath.Base(dump), filepath.Ext(dump)))
	if err := scenario.Save(base); err != nil {
		return err
	}
	for _, warning := range scenario.Warnings {
		_, _ = fmt.Fprintln(out, "Warning:", warning)
	}
	_, err = fmt.Fprintf(out, "GPUs converted: %d. To play them: make run SCENARIO=%q\n", scenario.GPUs, base+".ini")
	return err
}
