package nvidiagpureceiver

import (
	"fmt"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/confmap"
)

// Unmarshal reads the config as people type it: keys in any letter case, a
// number where text is meant, and a number or a switch in quotes.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	clean := map[string]any{}
	for _, written := range conf.AllKeys() {
		key := strings.ToLower(written)
		if _, twice := clean[key]; twice {
			return fmt.Errorf("%s is given twice", strings.ReplaceAll(key, confmap.KeyDelimiter, "."))
		}
		if value := conf.Get(written); value != nil { // a key with no value keeps its default
			clean[key] = respell(key, value)
		}
	}
	// host_name is read from the original, where ${env:NODE} still has its text: 007 is not 7.
	var verbatim struct {
		HostName string `mapstructure:"host_name"`
	}
	if conf.IsSet("host_name") && conf.Unmarshal(&verbatim, confmap.WithIgnoreUnused()) == nil {
		clean["host_name"] = strings.TrimSpace(verbatim.HostName)
	}
	type settings Config // without this method; errors show its name
	return confmap.NewFromStringMap(clean).Unmarshal((*settings)(c))
}

// respell returns a YAML value in the type of its key, or as it is for the decoder to refuse.
func respell(key string, value any) any {
	text, isText := value.(string)
	text = strings.TrimSpace(text)
	switch {
	case key == "devices::include" || key == "devices::exclude":
		return entries(value)
	case key == "host_name":
		if number, ok := value.(int); ok {
			return strconv.Itoa(number)
		}
	case !isText:
	case key == "memory_pressure_threshold":
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
	case key == "processes::limit":
		if number, err := strconv.Atoi(text); err == nil {
			return number
		}
	case key == "exit_on_driver_upgrade" || key == "devices::pod_labels" || strings.HasSuffix(key, "::enabled"):
		if on, ok := switches[strings.ToLower(text)]; ok {
			return on
		}
	case strings.HasSuffix(key, "_interval") || key == "timeout" || key == "initial_delay":
		return strings.ToLower(strings.ReplaceAll(text, " ", ""))
	}
	if isText {
		return text
	}
	return value
}

var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// entries takes a list, one entry, or several with commas as CUDA_VISIBLE_DEVICES has them.
func entries(value any) []string {
	split := func(item any) []string {
		return strings.FieldsFunc(fmt.Sprint(item), func(r rune) bool { return r == ',' || r == ' ' })
	}
	list, isList := value.([]any)
	if !isList {
		return split(value)
	}
	all := []string{}
	for _, item := range list {
		parts := split(item)
		if item == nil || len(parts) == 0 {
			parts = []string{""} // to be refused: dropping it could select every GPU
		}
		all = append(all, parts...)
	}
	return all
}
