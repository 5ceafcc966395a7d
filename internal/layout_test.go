package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/otelcol-gpu/otelcol-gpu/"

// mayImport has each package under internal, and those of ours that it may import besides device and blocking.
var mayImport = map[string][]string{
	"device":     nil,
	"blocking":   nil,
	"nvml":       nil,
	"connection": nil,
	"inventory":  nil,
	"sampling":   {"connection"},
	"kernellog":  nil,
	"health":     {"inventory", "kernellog"},
	"pcie":       nil,
	"network":    nil,
	"proc":       nil,
	"allocation": {"proc"},
	"ledger":     {"proc", "allocation"},
	"findings":   nil,
	"state":      nil,
	"monitor":    {"connection", "inventory", "sampling", "health", "proc", "allocation", "ledger", "findings", "state", "pcie", "network"},
}

// against returns why a package must not have an import, or "". The package is a directory of the repository.
func against(pkg, imported string) string {
	name, internal := strings.CutPrefix(pkg, "internal/")
	name, _, _ = strings.Cut(name, "/") // a package below another counts as that one
	other, ours := strings.CutPrefix(imported, module)
	other, _, _ = strings.Cut(strings.TrimPrefix(other, "internal/"), "/")
	allowed, known := mayImport[name]
	switch {
	case strings.HasPrefix(imported, "github.com/NVIDIA/") && pkg != "internal/nvml":
		return "only internal/nvml knows NVIDIA's binding"
	case !internal:
		return ""
	case !known:
		return "the package has no place in the layout"
	case strings.HasPrefix(imported, "go.opentelemetry.io/"):
		return "only the receiver knows the Collector"
	case !ours || other == name:
		return ""
	case name == "device" || name == "blocking":
		return "it imports nothing of ours"
	case other != "device" && other != "blocking" && !slices.Contains(allowed, other):
		return "that is against the layout's direction"
	}
	return ""
}

// The files are parsed and not built, so that those for other systems are checked too. Tests may import anything.
func TestImportsFollowTheLayout(t *testing.T) {
	seen := map[string]bool{}
	for _, top := range []string{"internal", "receiver", "provider", "extension", "cmd"} {
		require.NoError(t, filepath.WalkDir(filepath.Join("..", top), func(file string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
				return err
			}
			parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
			require.NoError(t, err)
			pkg := path.Dir(strings.TrimPrefix(filepath.ToSlash(file), "../"))
			seen[pkg] = true
			for _, spec := range parsed.Imports {
				imported, err := strconv.Unquote(spec.Path.Value)
				require.NoError(t, err)
				assert.Empty(t, against(pkg, imported), "%s imports %s", file, imported)
			}
			return nil
		}))
	}
	for name := range mayImport {
		assert.True(t, seen["internal/"+name], "internal/%s has no files", name)
	}
}

func TestImportsAgainstTheLayoutAreFound(t *testing.T) {
	for pkg, imported := range map[string]string{
		"internal/device":    module + "internal/blocking",
		"internal/health":    module + "internal/nvml",
		"internal/proc":      module + "internal/ledger",
		"internal/monitor":   module + "receiver/nvidiagpureceiver",
		"internal/ledger":    "go.opentelemetry.io/collector/pdata/pmetric",
		"internal/unplanned": "fmt",
		"cmd/gpuwatch":       "github.com/NVIDIA/go-nvml/pkg/nvml",
	} {
		assert.NotEmpty(t, against(pkg, imported), "%s imports %s", pkg, imported)
	}
}
