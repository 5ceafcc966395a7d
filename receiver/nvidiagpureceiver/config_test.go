package nvidiagpureceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func load(t *testing.T, yaml string) (*Config, error) {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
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
		"Host_Name: 1234\r\nTIMEOUT: 2 S\r\n":        "host_name: '1234'\ntimeout: 2s",
		"host_name: 1234":                            "host_name: '1234'",
		"library_path: ' /lib/x.so '":                "library_path: /lib/x.so",
		"processes: {limit: '5'}":                    "processes: {limit: 5}",
		"memory_pressure_threshold: '0.5'":           "memory_pressure_threshold: 0.5",
		"exit_on_driver_upgrade: Yes":                "exit_on_driver_upgrade: true",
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
