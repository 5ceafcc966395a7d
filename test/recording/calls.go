package recording

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"time"
)

// Call is a line of a recording.
type Call struct {
	Began                      time.Time
	Latency                    time.Duration
	Function, Device, Question string
	Code                       int
	Answer                     []byte
}

// none stands for a device, a question or an answer that a call does not have.
const none = "-"

// ReadCalls leaves out a last line that a killed process did not finish.
func ReadCalls(path string) ([]Call, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var calls []Call
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		c, err := parseCall(string(line))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, len(calls)+1, err)
		}
		calls = append(calls, c)
	}
	return calls, nil
}

func parseCall(line string) (Call, error) {
	var (
		c              Call
		began, latency int64
		answer         string
	)
	if _, err := fmt.Sscan(line, &began, &latency, &c.Function, &c.Device, &c.Question, &c.Code, &answer); err != nil {
		return c, err
	}
	c.Began, c.Latency = time.UnixMicro(began), time.Duration(latency)*time.Microsecond
	var err error
	c.Answer, err = hex.DecodeString(strings.TrimPrefix(answer, none))
	return c, err
}

func writeCalls(path string, calls []Call) error {
	var text bytes.Buffer
	for _, c := range calls {
		fmt.Fprintln(&text, c.Began.UnixMicro(), c.Latency.Microseconds(), c.Function, c.Device, c.Question, c.Code,
			cmp.Or(hex.EncodeToString(c.Answer), none))
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
