package bundle

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

const pciAddress = `[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]`

var (
	driverLine = regexp.MustCompile(`^(?:` + strings.Join([]string{
		`NVRM: `,
		`nvidia-(?:nvswitch\d*|nvlink|uvm|modeset): `,
		`nvidia-peermem `,
		`(?:nvidia|nvidia-nvswitch|mlx5_core|pcieport) ` + pciAddress,
		`infiniband mlx5_\w+: `,
		`NETDEV WATCHDOG: \S+ \(mlx5_core\)`,
		// The lines of an AER report begin with the driver of whichever device it is about.
		`\S+ ` + pciAddress + `: +(?:AER: |DPC: |PCIe Bus Error|device \[|\[ ?\d+\] |TLP Header|.* available PCIe bandwidth)`,
		// On many servers the firmware takes PCIe errors first, and the kernel prints its report.
		`\{\d+\}\[Hardware Error\]: `,
	}, "|") + `)`)
	// crashLine begins with a process's name, which can look like the start of a driver's line.
	crashLine = regexp.MustCompile(`(?s)^.{0,15}(?:\[\d+\]: | invoked oom-killer|: page allocation failure)`)
)

// AddKernelLog adds the lines of the GPUs', switches' and adapters' drivers, and those about PCIe errors.
func (b *Bundle) AddKernelLog(ctx context.Context, root string, booted time.Time) {
	type outcome struct {
		records []kernellog.Record
		err     error
	}
	got, answered := inTime(ctx, func() (o outcome) {
		log, err := kernellog.Open(root, kernellog.After(kernellog.Mark{}), func(r kernellog.Record) {
			if driverLine.MatchString(r.Text) && !crashLine.MatchString(r.Text) {
				o.records = append(o.records, r)
			}
		})
		if o.err = err; err == nil {
			log.Close()
		}
		return o
	})
	if !answered {
		b.Lacks("the kernel log", noAnswer, nil)
		return
	}
	b.addRecords(got.records, got.err, booted)
}

func (b *Bundle) addRecords(records []kernellog.Record, unopened error, booted time.Time) {
	if unopened != nil {
		b.Lacks("the kernel log", "it cannot be opened, which takes root or CAP_SYSLOG", unopened)
		return
	}
	b.hasKernelLog = true
	leftOut := 0
	for _, r := range records {
		at := booted.Add(r.Mark.SinceBoot)
		// A record with no timestamp may be of any age.
		if r.Mark.SinceBoot > 0 && at.Before(b.Since) {
			continue
		}
		// It may be a process's own text, or the rest of a name that had a newline in it.
		if r.Doubtful && !b.Names {
			leftOut++
			continue
		}
		prefix := fmt.Sprintf("%s [%12.6f] ", at.UTC().Format(time.RFC3339), r.Mark.SinceBoot.Seconds())
		if r.Doubtful {
			prefix += "(doubtful) "
		}
		for line := range strings.SplitSeq(b.kernelText(r.Text), "\n") {
			b.kernelLog = append(b.kernelLog, prefix+device.Text(strings.ReplaceAll(line, "\t", " "), device.MaxPath))
			prefix = strings.Repeat(" ", len(prefix))
		}
	}
	if leftOut > 0 {
		what := fmt.Sprintf("%d of the kernel's lines", leftOut)
		b.Lacks(what, "a process may have written them, so they come only with --include-names", nil)
	}
}
