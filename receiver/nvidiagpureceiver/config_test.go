package nvidiagpureceiver

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

// textProvider stands in for the Collector's file, yaml and env providers, which all parse their text as YAML.
type textProvider map[string]string

func (p textProvider) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return confmap.NewRetrievedFromYAML([]byte(p[uri]))
}

func (textProvider) Scheme() string { return "env" }

func (textProvider) Shutdown(context.Context) error { return nil }

func load(t *testing.T, yaml string) (*Config, error) {
	t.Helper()
	return loadWithVariable(t, yaml, "")
}

// loadWithVariable loads a config in which ${env:X} has the given value.
func loadWithVariable(t *testing.T, yaml, x string) (*Config, error) {
	t.Helper()
	provider := func(confmap.ProviderSettings) confmap.Provider { return textProvider{"env:CONFIG": yaml, "env:X": x} }
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs: []string{"env:CONFIG"}, ProviderFactories: []confmap.ProviderFactory{confmap.NewProviderFactory(provider)},
	})
	require.NoError(t, err)
	conf, err := resolver.Resolve(t.Context())
	require.NoError(t, err)
	cfg := defaultConfig()
	if err := conf.Unmarshal(cfg); err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

func TestConfigAsTypedEqualsTheCleanForm(t *testing.T) {
	for typed, clean := range map[string]string{
		"devices: {include: [0, 1]}":                 `devices: {include: ["0", "1"]}`,
		"devices: {exclude: 3}":                      `devices: {exclude: ["3"]}`,
		"devices: {include: '0, 1'}":                 `devices: {include: ["0", "1"]}`,
		"Host_Name: '1234'\r\nTIMEOUT: 2 S\r\n":      "host_name: '1234'\ntimeout: 2s",
		"devices: {include: [8, 15]}":                `devices: {include: ["8", "15"]}`,
		"host_name: no":                              "host_name: 'no'",
		"devices: {include: [00, 07, '010']}":        `devices: {include: ["0", "7", "010"]}`,
		"library_path: ' /lib/x.so '":                "library_path: /lib/x.so",
		"processes: {limit: '5'}":                    "processes: {limit: 5}",
		"memory_pressure_threshold: '0.5'":           "memory_pressure_threshold: 0.5",
		"exit_on_driver_upgrade: Yes":                "exit_on_driver_upgrade: true",
		"Health: {Ignore: [119, nvlink_errors]}":     `health: {ignore: ["119", nvlink_errors]}`,
		"health: {ignore: 119}":                      `health: {ignore: ["119"]}`,
		"health: {ignore: }":                         "{}",
		"sample_interval: 0":                         "sample_interval: 0s",
		"metrics: {HW.Power: {enabled: 'False'}}":    "metrics: {hw.power: {enabled: false}}",
		"devices:\nmetrics:\nhost_name:\nroot_path:": "{}",
	} {
		got, err := load(t, typed)
		require.NoError(t, err, typed)
		want, err := load(t, clean)
		require.NoError(t, err, clean)
		require.Equal(t, want, got, typed)
	}
}

// textSettings has a config for each way to give text, with the key that an error about it names.
var textSettings = map[string]string{
	"host_name: %s":      "host_name",
	"HOST_NAME: %s":      "host_name",
	"library_path: %s":   "library_path",
	"root_path: %s":      "root_path",
	"kubelet_socket: %s": "kubelet_socket",
	"release_file: %s":   "release_file",
	"resource_attributes:\n  slurm.job.id:\n    metrics_include:\n    - strict: %s": "slurm.job.id.metrics_include",
	"resource_attributes:\n  host.name:\n    events_exclude:\n    - regexp: %s":     "host.name.events_exclude",
}

// notTextToYAML has texts that YAML reads as a number, a boolean or a date.
var notTextToYAML = []string{"0123", "1234", "1e3", "0x10", "0o17", "1.10", "1_000", "-1", "08", ".inf", "True", "2027-01-04"}

func TestTextThatYAMLHasChangedMustBeQuoted(t *testing.T) {
	for setting, key := range textSettings {
		for _, text := range notTextToYAML {
			yaml := fmt.Sprintf(setting, text)
			_, err := load(t, yaml)
			assert.Regexp(t, key+".*in quotes", err, yaml)
		}
	}
	for _, entry := range []string{"08", "1.0", "1e0", "true", "2027-01-04"} {
		for _, yaml := range []string{"devices: {include: [0, " + entry + "]}", "devices: {exclude: " + entry + "}"} {
			_, err := load(t, yaml)
			assert.Regexp(t, `devices\.(in|ex)clude.*in quotes`, err, yaml)
		}
	}
}

func TestTextFromAVariableIsTakenAsTyped(t *testing.T) {
	for setting := range textSettings {
		for _, text := range append([]string{"no", "null", "a: b"}, notTextToYAML...) {
			want, err := load(t, fmt.Sprintf(setting, "'"+text+"'"))
			require.NoError(t, err)
			got, err := loadWithVariable(t, fmt.Sprintf(setting, "${env:X}"), text)
			require.NoError(t, err, "%s with %s", setting, text)
			assert.Equal(t, want, got, "%s with %s", setting, text)
		}
	}
	cfg, err := loadWithVariable(t, "host_name: ${env:X}", "0123")
	require.NoError(t, err)
	assert.Equal(t, "0123", cfg.HostName)
}

func TestVariableEqualsTheCleanForm(t *testing.T) {
	for _, c := range []struct{ yaml, x, clean string }{
		{"devices: {include: '${env:X}'}", "010", "devices: {include: ['010']}"},
		{"devices: {include: '${env:X}'}", "8,9", "devices: {include: ['8', '9']}"},
		{"devices: {include: '${env:X}'}", "[0, 1]", "devices: {include: ['0', '1']}"},
		{"devices: {include: '${env:X}'}", "", "{}"},
		{"Devices: {Exclude: [0, '${env:X}', 1]}", "010", "devices: {exclude: ['0', '010', '1']}"},
		{"devices: ${env:X}", "{include: [0], POD_LABELS: yes}", "devices: {include: ['0'], pod_labels: true}"},
		{"release_file: ${env:X}", "", "{}"},
		{"processes: {limit: '${env:X}'}", "1_000", "processes: {limit: 1000}"},
		{"sample_interval: ${env:X}", "0", "sample_interval: 0s"},
	} {
		got, err := loadWithVariable(t, c.yaml, c.x)
		require.NoError(t, err, c)
		want, err := load(t, c.clean)
		require.NoError(t, err, c)
		assert.Equal(t, want, got, c)
	}
}

func TestBadConfigNamesItsKey(t *testing.T) {
	for yaml, key := range map[string]string{
		"collection_interval: -1s":        "collection_interval",
		"collection_interval: 10":         "collection_interval",
		"timeout: 5":                      "timeout",
		"sample_interval: -1s":            "sample_interval",
		"memory_pressure_threshold: 90":   "memory_pressure_threshold",
		"memory_pressure_threshold: .nan": "memory_pressure_threshold",
		"processes: {limit: -1}":          "processes.limit",
		"devices: {exclude: [H100]}":      "devices.exclude",
		"devices: {include: ['']}":        "devices.include",
		"devices: {include: [0, null]}":   "devices.include",
		"devices: {include: [[0]]}":       "devices.include",
		"host_name: [a]":                  "host_name",
		"host_name: {a: b}":               "host_name",
		"colection_interval: 1s":          "colection_interval",
		"metrics: {hw.powr: {}}":          "hw.powr",
		"timeout: 1s\nTimeout: 2s":        "timeout",
	} {
		_, err := load(t, yaml)
		require.ErrorContains(t, err, key, yaml)
	}
}

func TestTimeoutDefaultsToHalfTheIntervalUpToFiveSeconds(t *testing.T) {
	for yaml, want := range map[string]time.Duration{
		"{}":                      5 * time.Second,
		"collection_interval: 2s": time.Second,
		"collection_interval: 1m": 5 * time.Second,
		"timeout: 8s":             8 * time.Second,
	} {
		cfg, err := load(t, yaml)
		require.NoError(t, err)
		require.Equal(t, want, cfg.timeout(), yaml)
	}
}
