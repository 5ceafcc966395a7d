package hostprovider

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
)

func retrieve(t *testing.T, uri string) string {
	t.Helper()
	retrieved, err := provider{}.Retrieve(t.Context(), uri, nil)
	require.NoError(t, err)
	value, err := retrieved.AsRaw()
	require.NoError(t, err)
	text, ok := value.(string)
	require.True(t, ok, "%s gave a %T", uri, value)
	return text
}

func TestSchemeIsValid(t *testing.T) {
	require.NoError(t, confmaptest.ValidateProviderScheme(NewFactory().Create(confmap.ProviderSettings{})))
}

func TestNameIsTheMachinesByDefault(t *testing.T) {
	t.Setenv(nameVariable, "")
	want, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, want, retrieve(t, "host:name"))
	assert.Equal(t, strconv.Quote(want), retrieve(t, "host:quoted_name"))
}

func TestAnyNameStaysAString(t *testing.T) {
	for _, tc := range []struct{ name, plain, quoted string }{
		{"0123", "0123", `"0123"`},
		{"true", "true", `"true"`},
		{`a"b\c`, `a"b\c`, `"a\"b\\c"`},
		{"${env:HOME}", "$${env:HOME}", `"$${env:HOME}"`},
		{"a\xffb", "a\uFFFDb", "\"a\uFFFDb\""},
	} {
		t.Setenv(nameVariable, tc.name)
		assert.Equal(t, tc.plain, retrieve(t, "host:name"))
		assert.Equal(t, tc.quoted, retrieve(t, "host:quoted_name"))
	}
}

func TestUnknownKeyIsRefused(t *testing.T) {
	_, err := provider{}.Retrieve(t.Context(), "host:address", nil)
	require.ErrorContains(t, err, `"host:address"`)
}
