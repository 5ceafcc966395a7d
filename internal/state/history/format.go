package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
)

const (
	formatName    = "otelcol-gpu/history"
	formatVersion = 1

	// recordStart cannot occur inside a record, because JSON escapes the quotes in a text.
	recordStart  = `{"crc32":`
	recordMiddle = `,"record":`
)

// header is the first line of every file.
var header = fmt.Appendf(nil, `{"format":%q,"version":%d}`+"\n", formatName, formatVersion)

var errDamagedHeader = errors.New("its first line is damaged")

// checkHeader returns nil if a file that begins with these bytes is of this program's format.
func checkHeader(start []byte) error {
	var found struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	line, _, _ := bytes.Cut(start, []byte("\n"))
	if json.Unmarshal(line, &found) != nil || found.Format != formatName || found.Version < 1 {
		return errDamagedHeader
	}
	if found.Version != formatVersion {
		return fmt.Errorf("it has format version %d, and this program reads version %d", found.Version, formatVersion)
	}
	return nil
}

// encode returns a record's line. It has a checksum, so that a changed digit is found.
func encode[R any](record *R) ([]byte, error) {
	inner, err := json.Marshal(record)
	return fmt.Appendf(nil, "%s%d%s%s}\n", recordStart, crc32.ChecksumIEEE(inner), recordMiddle, inner), err
}

// decode gives each sound record of a file to found, and counts the damaged lines. It looks for the start of a record
// and not for a line's end, so damage costs no record that comes after it.
func decode[R any](file []byte, unmarshal func([]byte, any) error, found func(*R)) (damaged int) {
	pieces := bytes.Split(file, []byte(recordStart))
	damaged = max(bytes.Count(pieces[0], []byte("\n"))-1, 0)
	var record, empty R
	for i, piece := range pieces[1:] {
		line, rest, hasEnd := bytes.Cut(piece, []byte("\n"))
		sum, inner, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("}")), []byte(recordMiddle))
		// A last line with no end is not counted, since it may be being written just now.
		unfinished := !hasEnd && i == len(pieces)-2
		record = empty
		if string(sum) == strconv.FormatUint(uint64(crc32.ChecksumIEEE(inner)), 10) && unmarshal(inner, &record) == nil {
			found(&record)
		} else if !unfinished {
			damaged++
		}
		damaged += bytes.Count(rest, []byte("\n"))
	}
	return damaged
}
