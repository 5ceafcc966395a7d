package health

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// xidRecord is anchored, since the rest of a kernel message can hold a process's name.
var xidRecord = regexp.MustCompile(`^[0-9]+,[^;]*;NVRM: Xid \((?:PCI:)?([0-9a-fA-F:.]+)(?: GPU-I:([0-9]{1,3}))?[^)]*\): ([0-9]{1,6})\b`)

// parseRecord reads one record of /dev/kmsg. The XID's device has only its bus id.
func parseRecord(record []byte) (gpu.XID, bool) {
	m := xidRecord.FindSubmatch(record)
	if m == nil {
		return gpu.XID{}, false
	}
	xid := gpu.XID{Device: gpu.Identity{BusID: gpu.BusID(string(m[1])), Index: -1}}
	xid.Code, _ = strconv.Atoi(string(m[3])) // only digits match
	if instance, err := strconv.Atoi(string(m[2])); err == nil {
		xid.GPUInstance = gpu.Some(instance)
	}
	return xid, xid.Device.BusID != ""
}

// KernelLogRemedy says what OpenKernelLog needs.
const KernelLogRemedy = "Reading the kernel log needs dev/kmsg under the root path, and CAP_SYSLOG."

// OpenKernelLog opens dev/kmsg under root at its end, so that nothing is replayed.
func OpenKernelLog(root string) (*os.File, error) {
	log, err := os.OpenFile(filepath.Join(root, "dev/kmsg"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if _, err := log.Seek(0, io.SeekEnd); err != nil && !errors.Is(err, syscall.ESPIPE) {
		log.Close()
		return nil, err
	}
	return log, nil
}

// FollowKernelLog reports each XID until ctx ends, and closes the log. NVML misses some of the fatal ones.
func FollowKernelLog(ctx context.Context, log *os.File, report func(gpu.XID)) {
	context.AfterFunc(ctx, func() { log.Close() })
	records := bufio.NewReaderSize(log, 16<<10) // the kernel gives only whole records
	for ctx.Err() == nil {
		record, err := records.ReadSlice('\n')
		if xid, ok := parseRecord(record); ok && err == nil {
			report(xid)
		}
		// EPIPE says that records were overwritten, and the next read goes on after them.
		if err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, bufio.ErrBufferFull) {
			select {
			case <-time.After(250 * time.Millisecond):
			case <-ctx.Done():
			}
		}
	}
}
