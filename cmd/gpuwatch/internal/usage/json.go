package usage

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// WriteJSON writes the report as one object. It lays out the rows itself, since encoding/json takes as long for those
// of a full history as the rest of the command.
func (r *Report) WriteJSON(w io.Writer) error {
	rest, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10) // Flush has the first failure
	_, _ = out.Write(bytes.TrimSuffix(rest, []byte("\n}")))
	_, _ = out.WriteString(",\n  \"rows\": [")
	var line []byte
	for i, row := range r.Rows {
		if line = line[:0]; i > 0 {
			line = append(line, ',')
		}
		line = row.appendJSON(append(line, "\n    "...), r.Columns)
		_, _ = out.Write(line)
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

// appendJSON gives a flat object, with a key for each column. A value that does not apply is null.
func (r *Row) appendJSON(to []byte, columns []string) []byte {
	key := func(name string) []byte { return append(appendString(append(to, ", "...), name), ": "...) }
	to = appendString(append(to, `{"row": `...), r.Kind())
	for i, column := range columns {
		if r.Values[i] == "" {
			to = append(key(column), "null"...)
		} else {
			to = appendString(key(column), r.Values[i])
		}
	}
	for i, figure := range r.all() {
		if figure == nil {
			to = append(key(figureNames[i]), "null"...)
		} else {
			to = strconv.AppendFloat(key(figureNames[i]), *figure, 'f', -1, 64)
		}
	}
	return append(to, '}')
}

// appendString cleans a text as the table does, since JSON does not escape all that a terminal obeys.
func appendString(to []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(to, '"'), s...), '"')
	}
	quoted, _ := json.Marshal(device.Text(s, device.MaxPath)) // a string cannot fail
	return append(to, quoted...)
}
