package sampling

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const interval = 10 * time.Second

func TestCounterThatDipsAndReturnsCountsNothing(t *testing.T) {
	for _, terabytes := range [][]float64{{18, 17, 17, 18}, {18, 6, 6}, {18, 0, 0, 18}} {
		c := counter{raw: terabytes[0] * 1e12, at: time.Now()}
		for _, raw := range terabytes {
			c.advance(raw*1e12, c.at.Add(interval), time.Time{}, device.NVLinkReceived.Spec().MostPerSecond, 1)
		}
		require.Zero(t, c.total, "%v", terabytes)
	}
}
