package past

import (
	fastjson "github.com/goccy/go-json"

	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// Open is history.Open, with a faster decoder, since encoding/json takes over a second for a full history.
func Open(receiver *state.Receiver) (*history.Reader, error) {
	r, err := history.Open(receiver)
	if err == nil {
		r.Unmarshal = fastjson.Unmarshal
	}
	return r, err
}
