package usage

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"unicode"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
)

// WriteCSV writes one header, the rows and the total. A figure that is not known is empty.
func (r *Report) WriteCSV(w io.Writer) error {
	records := [][]string{slices.Concat([]string{"row"}, r.Columns, figureNames[:])}
	plain := true
	add := func(kind string, values []string, f *Figures) {
		record := append(make([]string, 0, len(records[0])), kind)
		for _, value := range values {
			record = append(record, past.CSVText(value))
			for _, c := range record[len(record)-1] {
				plain = plain && c <= unicode.MaxASCII
			}
		}
		for _, figure := range f.all() {
			if record = append(record, ""); figure != nil {
				record[len(record)-1] = strconv.FormatFloat(*figure, 'f', -1, 64)
			}
		}
		records = append(records, record)
	}
	for _, row := range r.Rows {
		add(row.Kind(), row.Values, &row.Figures)
	}
	add("total", make([]string, len(r.Columns)), &r.Total)
	// Excel takes a file for UTF-8 only if it has a byte order mark, which other programs are spared where they can be.
	if !plain {
		records[0][0] = "\ufeff" + records[0][0]
	}
	return csv.NewWriter(w).WriteAll(records)
}
