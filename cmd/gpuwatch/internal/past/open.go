package past

import (
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// Open is history.Open, with a decoder that is fast enough for a full history.
func Open(receiver *state.Receiver) (*history.Reader, error) {
	r, err := history.Open(receiver)
	return r, err
}
