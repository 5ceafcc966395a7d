package kernellog

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// firstSize is how much of the log's end is asked for. It holds what most collections add.
	firstSize = 16 << 10
	// largestSize is four times a large machine's log. Of more new text than that, the oldest is lost.
	largestSize = 16 << 20
	// tailSize is how much of the last text is kept to find the place again. Lines have no sequence number.
	tailSize = 512
)

// syslog reads the end of the kernel's buffer again and again, and finds what is new in it.
type syslog struct {
	// readAll fills its argument with the last whole records that fit, and takes none away.
	readAll func([]byte) (int, error)
	// printsTime is false if the kernel is known to print no timestamps.
	printsTime func() bool
	buffer     []byte
	at         Position
}

func openSyslog(readAll func([]byte) (int, error), printsTime func() bool, from Position) (*syslog, error) {
	s := &syslog{readAll: readAll, printsTime: printsTime, buffer: make([]byte, firstSize), at: from}
	began := time.Now()
	n, err := readAll(s.buffer)
	if err != nil {
		return nil, fmt.Errorf("syslog(2): %w", err)
	}
	if from.read.IsZero() {
		s.at = Position{tail: tailOf(s.buffer[:n]), read: began}
	}
	return s, nil
}

func (s *syslog) read(report func(Record)) {
	before, began := s.at, time.Now()
	text, start, err := s.fetch()
	if err != nil {
		return // the position stays, so the next read loses nothing
	}
	s.at = Position{tail: tailOf(text), read: began}
	if start == len(text) {
		return
	}
	lines := parseLines(string(text[max(start, 0):]))
	timed := s.printsTime() && allTimed(lines)
	if start < 0 {
		lines = laterThan(parseLines(before.tail), lines)
	}
	for _, record := range records(lines, timed) {
		record.Since = before.read
		report(record)
	}
}

// readOld reports what the log already has after a mark, and goes on from its end.
func (s *syslog) readOld(after Mark, report func(Record)) {
	opened := s.at
	s.at = Position{}
	s.read(func(record Record) {
		if after.precedes(record.Mark) {
			record.Old = true
			report(record)
		}
	})
	if s.at.read.IsZero() {
		s.at = opened // the read failed, and the next must not take the whole log for new
	}
}

// fetch returns the end of the log, and where the new text in it starts. It asks for more until it has
// reached the last text that was read. The start is -1 if that is no longer in the log.
func (s *syslog) fetch() (text []byte, start int, err error) {
	for buffer := s.buffer; ; buffer = make([]byte, 4*len(buffer)) {
		n, err := s.readAll(buffer)
		if err != nil {
			return nil, 0, err
		}
		// A record takes at most half of the smallest buffer, so one that is half empty has the whole log.
		text, start = buffer[:n], endOf(s.at.tail, buffer[:n])
		if start >= 0 || n < len(buffer)/2 || len(buffer) >= largestSize {
			return text, start, nil
		}
	}
}

// endOf returns where the last copy of tail ends in text, or -1. A copy must begin a line, since a name could quote one.
func endOf(tail string, text []byte) int {
	if tail == "" {
		return -1
	}
	if at := bytes.LastIndex(text, []byte("\n"+tail)); at >= 0 {
		return at + 1 + len(tail)
	}
	if bytes.HasPrefix(text, []byte(tail)) {
		return len(tail)
	}
	return -1
}

// tailOf returns the whole lines that cover the last tailSize bytes.
func tailOf(text []byte) string {
	return string(text[bytes.LastIndexByte(text[:max(len(text)-tailSize, 0)], '\n')+1:])
}

func (s *syslog) position() Position { return s.at }

func (*syslog) close() {}

// line is one line of syslog(2). Every line of a record has the same prefix.
type line struct {
	prefix   string
	priority int
	// micros is the time since boot. It counts only if timed.
	micros uint64
	timed  bool
	text   string
}

// linePrefix has the priority, the time while printk.time is on, and the caller with CONFIG_PRINTK_CALLER.
var linePrefix = regexp.MustCompile(`^<([0-9]{1,4})>(?:\[ *([0-9]{1,12})\.([0-9]{6})\])?(?:\[ *[TC][0-9]+\])? ?`)

func parseLines(text string) (lines []line) {
	for raw := range strings.Lines(text) {
		if m := linePrefix.FindStringSubmatch(raw); m != nil {
			priority, _ := strconv.Atoi(m[1]) // only digits match
			micros, err := strconv.ParseUint(m[2]+m[3], 10, 64)
			lines = append(lines, line{m[0], priority, micros, err == nil, strings.TrimSuffix(raw[len(m[0]):], "\n")})
		}
	}
	return lines
}

// allTimed is false with timestamps off, even if a name has imitated one.
func allTimed(lines []line) bool {
	for _, l := range lines {
		if !l.timed {
			return false
		}
	}
	return true
}

// laterThan returns the lines that are new when the old ones are not found among them. The log has then run
// over or been cleared, or printk.time has been switched, which changes how the old lines are shown too.
func laterThan(old, lines []line) []line {
	if len(old) == 0 || !allTimed(lines) {
		return lines // without timestamps they are all doubtful
	}
	if allTimed(old) {
		for i, l := range lines {
			if l.micros > old[len(old)-1].micros {
				return lines[i:]
			}
		}
		return nil
	}
	for i := len(lines); i > 0; i-- {
		if lines[i-1].text == old[len(old)-1].text {
			return lines[i:]
		}
	}
	return lines
}

// records joins the lines that have one prefix. Each line after the first is also given alone, as
// doubtful, because it may be a record of its own that the kernel logged in the same microsecond.
func records(lines []line, timed bool) (all []Record) {
	for len(lines) > 0 {
		first, texts := lines[0], []string{lines[0].text}
		for timed && len(texts) < len(lines) && lines[len(texts)].prefix == first.prefix {
			texts = append(texts, lines[len(texts)].text)
		}
		text := strings.Join(texts, "\n")
		mark := Mark{SinceBoot: time.Duration(first.micros) * time.Microsecond}
		all = append(all, Record{Mark: mark, Text: text, Doubtful: !timed || forwarded(first.priority, text)})
		for _, later := range texts[1:] {
			all = append(all, Record{Mark: mark, Text: later, Doubtful: true})
		}
		lines = lines[len(texts):]
	}
	return all
}
