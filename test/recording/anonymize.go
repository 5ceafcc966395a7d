package recording

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/uuid"
)

// uuidText also finds a pod's UID in a cgroup's path, where systemd writes it with underscores.
var uuidText = regexp.MustCompile(`(?i)[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}`)

// clusterOffsets has where the cluster's UUID stands, as 16 bytes, in the answers that have one.
var clusterOffsets = map[string]int{"nvmlDeviceGetGpuFabricInfo": 0, "nvmlDeviceGetGpuFabricInfoV": 4}

// shortestSerial keeps a serial number such as "0" from being replaced in every answer that has that byte.
const shortestSerial = 6

// standIns has what replaces each identifier. It is as long, so no struct changes its layout, and it is numbered in the
// order of appearance, so what was equal stays equal and nothing of the original can be worked out.
type standIns struct {
	uuids   map[uuid.UUID]uuid.UUID
	serials map[string]string
}

// anonymize replaces every UUID and serial number, as text and as bytes, in whichever answer or question it stands.
func anonymize(calls []Call) {
	s := standIns{uuids: map[uuid.UUID]uuid.UUID{}, serials: map[string]string{}}
	for _, c := range calls {
		s.learn(c)
	}
	var pairs []string
	for original, standIn := range s.uuids {
		pairs = append(pairs, string(original[:]), string(standIn[:]))
	}
	for original, standIn := range s.serials {
		if len(original) >= shortestSerial {
			pairs = append(pairs, original, standIn)
		}
	}
	known := strings.NewReplacer(pairs...)
	replace := func(text string) string { return uuidText.ReplaceAllStringFunc(known.Replace(text), s.replaceUUID) }
	for i := range calls {
		c := &calls[i]
		if serial, ok := serialOf(*c); ok {
			copy(c.Answer, s.serials[serial])
		} else {
			c.Question, c.Answer = replace(c.Question), []byte(replace(string(c.Answer)))
		}
	}
}

// serialOf also takes a device's UUID that is not in the usual form.
func serialOf(c Call) (string, bool) {
	ok := c.Function == "nvmlDeviceGetSerial" || c.Function == "nvmlDeviceGetUUID" && !uuidText.Match(c.Answer)
	return string(bytes.TrimRight(c.Answer, "\x00")), ok
}

func (s standIns) learn(c Call) {
	if serial, ok := serialOf(c); ok && s.serials[serial] == "" {
		number := fmt.Sprintf("%0*d", len(serial), len(s.serials)+1)
		s.serials[serial] = number[len(number)-len(serial):]
	}
	if at, ok := clusterOffsets[c.Function]; ok && len(c.Answer) >= at+len(uuid.Nil) {
		s.standInFor(uuid.UUID(c.Answer[at:]))
	}
	if c.Function == "nvmlDeviceGetUUID" {
		uuidText.ReplaceAllStringFunc(string(c.Answer), s.replaceUUID)
	}
}

// standInFor keeps a UUID of all zeros or all ones, which says that there is none.
func (s standIns) standInFor(original uuid.UUID) uuid.UUID {
	if original == uuid.Nil || original == uuid.Max {
		return original
	}
	standIn, ok := s.uuids[original]
	if !ok {
		standIn = uuid.MustParse("51a0ec00-0000-4000-8000-000000000000")
		binary.BigEndian.PutUint32(standIn[12:], uint32(len(s.uuids)))
		s.uuids[original] = standIn
	}
	return standIn
}

func (s standIns) replaceUUID(text string) string {
	standIn := s.standInFor(uuid.MustParse(strings.ReplaceAll(text, "_", "-")))
	return strings.ReplaceAll(standIn.String(), "-", text[8:9])
}
