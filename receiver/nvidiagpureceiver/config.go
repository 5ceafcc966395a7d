package nvidiagpureceiver

import (
	"errors"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// Config is the configuration of the nvidia_gpu receiver. docs/configuration.md describes each key.
type Config struct {
	Controller scraperhelper.ControllerConfig `mapstructure:",squash"`
	Metrics    metadata.MetricsBuilderConfig  `mapstructure:",squash"`
	Events     metadata.EventsConfig          `mapstructure:"events"`

	SampleInterval          time.Duration   `mapstructure:"sample_interval"`
	HostName                string          `mapstructure:"host_name"`
	LibraryPath             string          `mapstructure:"library_path"`
	RootPath                string          `mapstructure:"root_path"`
	KubeletSocket           string          `mapstructure:"kubelet_socket"`
	ReleaseFile             string          `mapstructure:"release_file"`
	StateDirectory          string          `mapstructure:"state_directory"`
	ExitOnDriverUpgrade     bool            `mapstructure:"exit_on_driver_upgrade"`
	MemoryPressureThreshold float64         `mapstructure:"memory_pressure_threshold"`
	Devices                 DevicesConfig   `mapstructure:"devices"`
	Health                  HealthConfig    `mapstructure:"health"`
	Findings                FindingsConfig  `mapstructure:"findings"`
	Processes               ProcessesConfig `mapstructure:"processes"`
}

// DevicesConfig selects GPUs by index, UUID or PCI bus id.
type DevicesConfig struct {
	Include []string `mapstructure:"include"`
	Exclude []string `mapstructure:"exclude"`
	// PodLabels puts a pod's names on the points of a device that it alone holds.
	PodLabels bool `mapstructure:"pod_labels"`
}

// HealthConfig adjusts the verdicts.
type HealthConfig struct {
	// Ignore has the conditions, XIDs and SXids that do not count against a verdict.
	Ignore []string `mapstructure:"ignore"`
}

// FindingsConfig adjusts the findings about workloads.
type FindingsConfig struct {
	// After is how long a pattern must last to be a finding.
	After time.Duration `mapstructure:"after"`
}

// ProcessesConfig bounds what is reported about single processes.
type ProcessesConfig struct {
	Limit int `mapstructure:"limit"`
}

const (
	// minInterval limits how often the driver is asked. Its calls take locks that the jobs on the GPU need too.
	minInterval = 100 * time.Millisecond
	minTimeout  = 10 * time.Millisecond
	// minFindingsAfter is well above the second for which healthy training can look like a stall.
	minFindingsAfter = 5 * time.Second
)

func defaultConfig() *Config {
	controller := scraperhelper.NewDefaultControllerConfig()
	controller.CollectionInterval = 10 * time.Second
	defaults := monitor.DefaultConfig()
	return &Config{
		Controller:              controller,
		Metrics:                 metadata.NewDefaultMetricsBuilderConfig(),
		Events:                  metadata.DefaultEventsConfig(),
		KubeletSocket:           allocation.DefaultKubeletSocket,
		SampleInterval:          defaults.SampleInterval,
		RootPath:                defaults.RootPath,
		ReleaseFile:             defaults.ReleaseFile,
		StateDirectory:          state.DefaultDirectory(),
		MemoryPressureThreshold: defaults.PressureThreshold,
		Findings:                FindingsConfig{After: 5 * time.Minute},
		Processes:               ProcessesConfig{Limit: 256},
	}
}

// Validate returns an error that names every key whose value cannot work.
func (c *Config) Validate() error {
	var errs []error
	atLeast := func(key string, value, least time.Duration) {
		if value < least {
			errs = append(errs, fmt.Errorf("%s must be at least %s, not %s (give a unit, as in 10s)", key, least, value))
		}
	}
	// scraperhelper refuses a negative interval or timeout itself.
	if c.Controller.CollectionInterval > 0 {
		atLeast("collection_interval", c.Controller.CollectionInterval, minInterval)
	}
	if c.Controller.Timeout > 0 {
		atLeast("timeout", c.Controller.Timeout, minTimeout)
	}
	atLeast("initial_delay", c.Controller.InitialDelay, 0)
	if c.SampleInterval != 0 {
		atLeast("sample_interval", c.SampleInterval, minInterval)
	}
	atLeast("findings.after", c.Findings.After, minFindingsAfter)
	if t := c.MemoryPressureThreshold; !(t >= 0 && t <= 1) {
		errs = append(errs, fmt.Errorf("memory_pressure_threshold must be from 0 to 1, not %v (90%% is 0.9)", t))
	}
	if c.Processes.Limit < 0 {
		errs = append(errs, fmt.Errorf("processes.limit must be 0 or more, not %d", c.Processes.Limit))
	}
	if len(c.HostName) > device.MaxName {
		errs = append(errs, fmt.Errorf("host_name must be at most %d bytes long", device.MaxName))
	}
	if _, err := device.ParseIgnored(c.Health.Ignore); err != nil {
		errs = append(errs, fmt.Errorf("health.ignore: %w", err))
	}
	_, err := c.Devices.selection()
	return errors.Join(append(errs, err)...)
}

func (c DevicesConfig) selection() (device.Selection, error) {
	var errs []error
	parse := func(key string, entries []string) []device.Selector {
		selectors, err := device.ParseSelectors(entries)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
		return selectors
	}
	selection := device.Selection{Include: parse("devices.include", c.Include), Exclude: parse("devices.exclude", c.Exclude)}
	return selection, errors.Join(errs...)
}

// timeout returns how long a collection waits for the driver.
func (c *Config) timeout() time.Duration {
	if c.Controller.Timeout > 0 {
		return c.Controller.Timeout
	}
	return min(c.Controller.CollectionInterval/2, monitor.DefaultConfig().Timeout)
}

// hostName returns the configured name, or else the one that the kernel has. It reads no file.
func (c *Config) hostName() (string, error) {
	name := c.HostName
	if name == "" {
		var err error
		if name, err = os.Hostname(); err != nil {
			return "", fmt.Errorf("set host_name, since the machine's cannot be read: %w", err)
		}
	}
	return device.Text(name, device.MaxName), nil
}
