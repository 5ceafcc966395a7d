package bundle

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// readTimeout is for the kernel log, and for one adapter's files, each of which can be a command to its firmware.
	readTimeout = 5 * time.Second

	noAnswer = "its files do not answer"
	onlyRoot = "this user may not read that; try sudo"
)

// machineFiles has the file of each fact about the machine.
var machineFiles = map[string]string{
	"vendor":        "sys/class/dmi/id/sys_vendor",
	"product":       "sys/class/dmi/id/product_name",
	"serial":        "sys/class/dmi/id/product_serial",
	"bios":          "sys/class/dmi/id/bios_version",
	"kernel":        "proc/sys/kernel/osrelease",
	"nvidia_module": "sys/module/nvidia/version",
}

// AddMachine adds what the machine is, and lists its adapters whatever the state of their ports.
func (b *Bundle) AddMachine(ctx context.Context, root string) {
	type outcome struct {
		facts     map[string]string
		forbidden bool
		adapters  []os.DirEntry
	}
	class := filepath.Join(root, "sys/class/infiniband")
	got, answered := inTime(ctx, func() outcome {
		o := outcome{facts: map[string]string{}}
		for fact, file := range machineFiles {
			err := addAttribute(o.facts, fact, filepath.Join(root, file))
			o.forbidden = o.forbidden || fact == "serial" && errors.Is(err, fs.ErrPermission)
		}
		o.adapters, _ = os.ReadDir(class) // most machines have none
		return o
	})
	if !answered {
		b.Lacks("the machine's and the adapters' details", noAnswer, nil)
		return
	}
	if b.Machine = got.facts; got.forbidden {
		b.Lacks("the machine's serial number", onlyRoot, nil)
	}
	if name, err := os.Hostname(); err == nil && b.Names {
		b.Machine["host_name"] = name
	}
	b.addAdapters(ctx, class, got.adapters)
}

func inTime[T any](ctx context.Context, read func() T) (T, bool) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return blocking.Call(ctx, new(blocking.Runner), read)
}

// Adapter is an InfiniBand or RoCE adapter. Its texts are as sysfs has them.
type Adapter struct {
	Name  string            `json:"name"`
	BusID string            `json:"pci_bus_id,omitempty"`
	Facts map[string]string `json:"facts"`
	// Ports has each port's state and counters, by its number and then by the file's name.
	Ports map[string]map[string]string `json:"ports"`

	virtual, vpdForbidden bool
}

// addAdapters reads the adapters side by side, so that one whose firmware hangs costs none of the others.
func (b *Bundle) addAdapters(ctx context.Context, class string, entries []os.DirEntry) {
	read := make([]*Adapter, len(entries))
	var reading sync.WaitGroup
	for i, entry := range entries {
		reading.Go(func() {
			read[i], _ = inTime(ctx, func() *Adapter { return readAdapter(filepath.Join(class, entry.Name())) })
		})
	}
	reading.Wait()
	for i, adapter := range read {
		if adapter == nil {
			b.Lacks("the details of "+device.Text(entries[i].Name(), device.MaxName), noAnswer, nil)
		} else if !adapter.virtual {
			b.Adapters = append(b.Adapters, *adapter)
		}
	}
	if slices.ContainsFunc(b.Adapters, func(a Adapter) bool { return a.vpdForbidden }) {
		b.Lacks("the adapters' serial and part numbers", onlyRoot, nil)
	}
}

func readAdapter(dir string) *Adapter {
	a := &Adapter{Name: device.Text(filepath.Base(dir), device.MaxName), Ports: map[string]map[string]string{}}
	if _, err := os.Lstat(filepath.Join(dir, "device/physfn")); err == nil {
		a.virtual = true
		return a
	}
	if function, err := filepath.EvalSymlinks(filepath.Join(dir, "device")); err == nil {
		a.BusID = device.BusID(filepath.Base(function))
	}
	a.Facts = attributes(dir, "fw_ver", "board_id", "hca_type", "node_guid")
	vpd, err := readStart(filepath.Join(dir, "device/vpd"))
	a.vpdForbidden = errors.Is(err, fs.ErrPermission)
	addVPD(a.Facts, vpd)

	for _, number := range namesIn(dir, "ports") {
		port := filepath.Join(dir, number)
		files := slices.Concat([]string{"state", "phys_state", "rate", "link_layer"}, namesIn(port, "counters"), namesIn(port, "hw_counters"))
		a.Ports[filepath.Base(number)] = attributes(port, files...)
	}
	return a
}

// namesIn returns the entries of a folder within dir, as paths from dir.
func namesIn(dir, folder string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, folder)) // what cannot be listed is left out
	for _, entry := range entries {
		names = append(names, filepath.Join(folder, entry.Name()))
	}
	return names
}

func attributes(dir string, files ...string) map[string]string {
	all := map[string]string{}
	for _, file := range files {
		_ = addAttribute(all, file, filepath.Join(dir, file)) // each kind of adapter has its own files
	}
	return all
}

func addAttribute(to map[string]string, name, path string) error {
	content, err := readStart(path)
	if err == nil {
		addText(to, name, content)
	}
	return err
}

func addText(to map[string]string, name string, content []byte) {
	if text := device.Text(strings.TrimSpace(string(content)), device.MaxName); text != "" {
		to[name] = text
	}
}

// readStart returns a file's first kilobyte, which holds an attribute, and what is wanted of the vital product data.
func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 1<<10))
}

var vpdKeywords = map[string]string{"PN": "part_number", "SN": "serial", "EC": "revision"}

// addVPD reads a PCI function's vital product data. That has the product's name and then a list of keywords, each of the
// two after a tag and a length (drivers/pci/vpd.c in the kernel).
func addVPD(to map[string]string, vpd []byte) {
	const nameTag, readOnlyTag, header = 0x82, 0x90, 3
	resource := func(tag byte) (content []byte) {
		if len(vpd) >= header && vpd[0] == tag {
			end := min(header+int(binary.LittleEndian.Uint16(vpd[1:])), len(vpd))
			content, vpd = vpd[header:end], vpd[end:]
		}
		return content
	}
	addText(to, "product", resource(nameTag))
	for fields := resource(readOnlyTag); len(fields) >= header && header+int(fields[2]) <= len(fields); {
		end := header + int(fields[2])
		if name, wanted := vpdKeywords[string(fields[:2])]; wanted {
			addText(to, name, fields[header:end])
		}
		fields = fields[end:]
	}
}
