package nvidiagpureceiver

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/filter"
)

// Unmarshal reads the config as people type it: keys in any letter case, and a number or a switch in quotes.
// Where a key takes text, it gets the text as it was typed, or the config is refused.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	r := respeller{types: map[string]reflect.Type{}, given: map[string]bool{}, clean: map[string]any{}}
	r.addTypes(reflect.TypeFor[Config](), "")
	if err := r.addSection(conf, ""); err != nil {
		return err
	}
	type settings Config // lacks this method, so it is decoded in the usual way; errors show the type's name
	return confmap.NewFromStringMap(r.clean).Unmarshal((*settings)(c))
}

// respeller rewrites a config into the one spelling that the Collector's decoder takes.
// Its maps are by the lower-case path of a key, such as "devices::include".
type respeller struct {
	types map[string]reflect.Type
	given map[string]bool
	clean map[string]any
}

// addTypes notes the type of each key in a struct of the config.
func (r *respeller) addTypes(section reflect.Type, prefix string) {
	for field := range section.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("mapstructure"), ",")
		switch {
		case option == "squash":
			r.addTypes(field.Type, prefix)
		case name == "":
		case field.Type.Kind() == reflect.Struct:
			r.addTypes(field.Type, prefix+name+confmap.KeyDelimiter)
		default:
			r.types[prefix+name] = field.Type
		}
	}
}

// addSection respells each key of one YAML mapping, and of those within it.
func (r *respeller) addSection(section *confmap.Conf, prefix string) (errs error) {
	values := section.ToStringMap()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key := prefix + strings.ToLower(name)
		if inner, _ := values[name].(map[string]any); len(inner) > 0 && r.types[key] == nil {
			sub, err := section.Sub(name)
			if err != nil {
				return err
			}
			errs = errors.Join(errs, r.addSection(sub, key+confmap.KeyDelimiter))
		} else if err := r.add(key, setting{section, name, values[name]}); err != nil {
			errs = errors.Join(errs, fmt.Errorf("%s %w", strings.ReplaceAll(key, confmap.KeyDelimiter, "."), err))
		}
	}
	return errs
}

func (r *respeller) add(key string, s setting) error {
	if r.given[key] {
		return errors.New("is given twice")
	}
	r.given[key] = true
	var (
		value any
		err   error
	)
	switch target := r.types[key]; {
	case key == "devices::include" || key == "devices::exclude":
		value, err = s.selectors()
	case key == "health::ignore":
		value, err = s.entries()
	case target == reflect.TypeFor[string]():
		value, err = s.text()
	case target == reflect.TypeFor[[]filter.Config]():
		value, err = s.filters()
	default:
		value = unquote(s.value, target)
	}
	if value != nil { // a key with no value keeps its default
		r.clean[key] = value
	}
	return err
}

// setting is one key of a YAML mapping. Its methods return the value to be decoded. One of the wrong shape, such as a
// list for a name, is returned as it is, for the decoder to refuse.
type setting struct {
	section *confmap.Conf
	name    string
	// value is what YAML has made of the text, which for 0123 is the number 83.
	value any
}

// decodeAs decodes the setting into a T. The Collector keeps the text of a ${...} reference beside its YAML value, but
// gives that text only to a string that it decodes into. Of a bare value in a file or in --set it keeps no text.
func decodeAs[T any](s setting) (T, error) {
	tag := reflect.StructTag("mapstructure:" + strconv.Quote(s.name))
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "Value", Type: reflect.TypeFor[T](), Tag: tag}}))
	err := s.section.Unmarshal(holder.Interface(), confmap.WithIgnoreUnused())
	value, _ := reflect.TypeAssert[T](holder.Elem().Field(0))
	return value, err
}

// requireQuotes returns an error for a bare value that YAML has read as something else than text. What was typed cannot
// be recovered: 83, 0123 and 0x53 all arrive as 83.
func requireQuotes(value any) error {
	switch value.(type) {
	case nil, string, []any, map[string]any:
		return nil
	}
	return fmt.Errorf("has a value that YAML does not read as text, but as %v: put it in quotes", value)
}

func (s setting) text() (any, error) {
	text, err := decodeAs[string](s)
	switch {
	case err != nil:
		return s.value, requireQuotes(s.value)
	case s.value == nil && strings.TrimSpace(text) == "":
		return nil, nil
	}
	return strings.TrimSpace(text), nil
}

// filters respells a list such as metrics_include, in which each entry maps "strict" or "regexp" to a text.
func (s setting) filters() (any, error) {
	entries, isList := s.value.([]any)
	if !isList {
		return s.value, nil
	}
	if filters, err := decodeAs[[]map[string]string](s); err == nil {
		return filters, nil
	}
	var errs error
	for _, entry := range entries {
		patterns, _ := entry.(map[string]any)
		for _, pattern := range patterns {
			errs = errors.Join(errs, requireQuotes(pattern))
		}
	}
	return s.value, errs
}

// entries takes a list of names and numbers, or one alone.
func (s setting) entries() (any, error) {
	values, isList := s.value.([]any)
	if !isList {
		values = []any{s.value}
	}
	var all []string
	for _, value := range values {
		switch value.(type) {
		case nil:
		case string, int, float64, bool: // Validate names what is neither a condition nor a code
			all = append(all, fmt.Sprint(value))
		default:
			return nil, errors.New("must be a list of conditions and XID codes")
		}
	}
	return all, nil
}

// selectors takes a list of GPUs, one GPU, or several with commas as CUDA_VISIBLE_DEVICES has them.
func (s setting) selectors() (any, error) {
	entries, isList := s.value.([]any)
	switch {
	case s.value == nil:
		return nil, nil
	case !isList:
		text, _ := decodeAs[string](s) // empty for a bare number
		return splitSelectors(text, s.value)
	}
	texts, _ := decodeAs[[]string](s) // the entry of a bare number is left empty, and the others are still decoded
	texts = append(texts, make([]string, len(entries))...)
	all := []string{}
	for i, entry := range entries {
		selectors, err := splitSelectors(texts[i], entry)
		if err != nil {
			return nil, err
		}
		if len(selectors) == 0 {
			selectors = []string{""} // Validate refuses this. Dropping it could select every GPU.
		}
		all = append(all, selectors...)
	}
	return all, nil
}

// splitSelectors splits an entry's text. For an entry that has none, it goes by the value that YAML has read.
func splitSelectors(text string, value any) ([]string, error) {
	if text == "" && value != nil {
		_, isIndex := value.(int)
		if err := requireQuotes(value); err != nil && !isIndex {
			return nil, err
		}
		text = fmt.Sprint(value)
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' }), nil
}

var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// unquote turns a text into the number, switch or duration that its key takes. It leaves any other value as it is.
func unquote(value any, target reflect.Type) any {
	text, isText := value.(string)
	if !isText {
		return value
	}
	text = strings.ToLower(strings.TrimSpace(text))
	switch target {
	case reflect.TypeFor[float64]():
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
	case reflect.TypeFor[int]():
		if number, err := strconv.Atoi(text); err == nil {
			return number
		}
	case reflect.TypeFor[bool]():
		if on, ok := switches[text]; ok {
			return on
		}
	case reflect.TypeFor[time.Duration]():
		return strings.ReplaceAll(text, " ", "")
	}
	return value
}
