package device

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName bounds names and ids, in bytes. MaxPath bounds paths and command lines.
const (
	MaxName = 256
	MaxPath = 4096
)

// Text makes text from the driver or from /proc safe for a label, a log or a
// terminal. It is cut to limit bytes, and invalid UTF-8 and characters that
// control or reorder a display become U+FFFD.
func Text(s string, limit int) string {
	s = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return utf8.RuneError
		}
		return r
	}, s[:min(len(s), limit)])
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "")
	}
	return s
}
