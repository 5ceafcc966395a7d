package device

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func TestTextStaysText(t *testing.T) {
	for in, want := range map[string]string{
		"python (worker) 1": "python (worker) 1",
		"训练":                "训练",
		"a\x1b[2Jb\n":       "a\ufffd[2Jb\ufffd",
		"a\xffb\u009b":      "a\ufffdb\ufffd",
		"exe\u202egpj":      "exe\ufffdgpj",
	} {
		require.Equal(t, want, Text(in, MaxName))
	}
	require.Equal(t, "训", Text("训练", 5), "a cut falls between characters")
}

func FuzzText(f *testing.F) {
	f.Add("a\xff\x1b训", uint8(4))
	f.Fuzz(func(t *testing.T, in string, limit uint8) {
		out := Text(in, int(limit))
		require.True(t, utf8.ValidString(out))
		require.LessOrEqual(t, len(out), int(limit))
		require.False(t, strings.ContainsFunc(out, unicode.IsControl))
	})
}
