// Package hostprovider lets a Collector config refer to the host's name, for components that do not report it:
//
//	${host:name}         the name, always a string
//	${host:quoted_name}  the name as an OTTL string literal, quotes included
//
// The name is OTELCOL_GPU_HOST_NAME or, when that is empty, the machine's.
package hostprovider

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	scheme       = "host"
	nameVariable = "OTELCOL_GPU_HOST_NAME"
)

// NewFactory returns the factory of the "host" config provider.
func NewFactory() confmap.ProviderFactory {
	return confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider {
		return provider{}
	})
}

type provider struct{}

func (provider) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	name, err := hostName()
	if err != nil {
		return nil, err
	}
	switch uri {
	case scheme + ":name":
	case scheme + ":quoted_name":
		name = strconv.Quote(name)
	default:
		return nil, fmt.Errorf("%q is neither host:name nor host:quoted_name", uri)
	}
	// The resolver expands what a provider returns, so a dollar sign must be escaped.
	return confmap.NewRetrieved(strings.ReplaceAll(name, "$", "$$"))
}

func (provider) Scheme() string { return scheme }

func (provider) Shutdown(context.Context) error { return nil }

// hostName returns the variable, or else the name that the kernel has. It reads no file.
func hostName() (string, error) {
	name := os.Getenv(nameVariable)
	if name == "" {
		var err error
		if name, err = os.Hostname(); err != nil {
			return "", fmt.Errorf("cannot read the host's name, so set %s: %w", nameVariable, err)
		}
	}
	return device.Text(name, device.MaxName), nil
}
