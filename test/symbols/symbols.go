// Package symbols lists and hides the functions of an NVML library.
package symbols

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Exported returns the library's NVML functions, sorted.
func Exported(library string) ([]string, error) {
	file, err := elf.Open(library)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	symbols, err := file.DynamicSymbols()
	var names []string
	for _, symbol := range symbols {
		if strings.HasPrefix(symbol.Name, "nvml") {
			names = append(names, symbol.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// CopyWithout writes a copy of the library in which the loader does not find the symbols.
// It renames them in the dynamic string table, which needs no compiler.
func CopyWithout(library, destination string, omit []string) error {
	data, err := os.ReadFile(library)
	if err != nil {
		return err
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return err
	}
	section := file.Section(".dynstr")
	names := data[section.Offset : section.Offset+section.Size]
	for _, symbol := range omit {
		at := bytes.Index(names, []byte("\x00"+symbol+"\x00"))
		if at < 0 {
			return fmt.Errorf("%s has no symbol %s", library, symbol)
		}
		names[at+1] = '_'
	}
	return os.WriteFile(destination, data, 0o600)
}

// WriteOmitted writes a scenario's .omit file.
func WriteOmitted(path string, omit []string) error {
	lines := append([]string{"# What the simulator implements and this scenario's driver does not export."}, omit...)
	return os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
}
