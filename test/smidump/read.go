package smidump

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	rootName = "nvidia_smi_log"
	// maxSize is far above a real dump, which takes up to 120 KB for each GPU.
	maxSize = 16 << 20
	advice  = "save the output of `nvidia-smi -q -x`"
)

// processName finds what no scenario needs and what any user can fill with text that is not XML.
var processName = regexp.MustCompile(`(?s)<process_name>.*?</process_name>`)

// element is an XML element. Tags come and go between drivers, so there is no struct for each.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// all returns the elements at a path such as "processes/process_info".
func (e element) all(path string) []element {
	name, rest, deeper := strings.Cut(path, "/")
	var found []element
	for _, child := range e.Children {
		switch {
		case child.XMLName.Local != name:
		case deeper:
			found = append(found, child.all(rest)...)
		default:
			found = append(found, child)
		}
	}
	return found
}

// text returns the text at a path, on one line, or "". One placeholder can stand for a whole group of elements.
func (e element) text(path string) string {
	name, rest, deeper := strings.Cut(path, "/")
	found := e.all(name)
	switch {
	case len(found) == 0:
		return ""
	case deeper && len(found[0].Children) > 0:
		return found[0].text(rest)
	}
	return strings.Join(strings.Fields(found[0].Text), " ")
}

// read returns the first dump in the input. A prompt or a warning may stand before or after it.
func read(r io.Reader) (element, error) {
	var root element
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxSize+1))
	if err != nil {
		return root, err
	}
	if len(data) > maxSize {
		return root, fmt.Errorf("it is over %d MiB, far more than nvidia-smi prints for one query", maxSize>>20)
	}
	start := bytes.Index(data, []byte("<"+rootName+">"))
	if start < 0 {
		return root, explain(bytes.TrimSpace(data))
	}
	if !bytes.Contains(data[start:], []byte("</"+rootName+">")) {
		lines := bytes.Count(bytes.TrimRight(data, "\r\n"), []byte("\n")) + 1
		return root, fmt.Errorf("it is cut short: it ends at line %d, before </%s>", lines, rootName)
	}
	// Only the line breaks of what is left out stay, so that a syntax error names the right line.
	document := append(lineBreaks(data[:start]), processName.ReplaceAllFunc(data[start:], lineBreaks)...)
	err = xml.Unmarshal(document, &root)
	return root, err
}

func lineBreaks(text []byte) []byte {
	return bytes.Repeat([]byte("\n"), bytes.Count(text, []byte("\n")))
}

var driverFailure = regexp.MustCompile(
	`(NVIDIA-SMI has failed|NVIDIA-SMI couldn't find|Failed to initialize NVML|No devices were found|Unable to determine)[^\r\n]*`)

// explain says what an input with no dump in it is.
func explain(data []byte) error {
	switch {
	case len(data) == 0:
		return errors.New("it is empty; " + advice)
	case bytes.Contains(data, []byte("</"+rootName+">")):
		return fmt.Errorf("it is cut short: its beginning, with <%s>, is missing", rootName)
	case bytes.Contains(data, []byte("=NVSMI LOG=")):
		return errors.New("it is not XML but the text that `nvidia-smi -q` prints; add -x")
	case driverFailure.Match(data):
		return fmt.Errorf("it is not XML but an error of nvidia-smi: %.200q", driverFailure.Find(data))
	case data[0] == '<':
		var other struct{ XMLName xml.Name }
		err := xml.Unmarshal(data, &other)
		if name := other.XMLName.Local; name != "" {
			return fmt.Errorf("it is not nvidia-smi's XML: its root is <%.40s>, not <%s>; %s", name, rootName, advice)
		}
		if errors.Is(err, io.EOF) || strings.HasSuffix(fmt.Sprint(err), "unexpected EOF") {
			return fmt.Errorf("it is cut short: it ends before <%s>", rootName)
		}
	}
	first, _, _ := bytes.Cut(data, []byte("\n"))
	return fmt.Errorf("it is not XML: it begins with %.60q; %s", bytes.TrimSpace(first), advice)
}
