package device

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSelectorTakesEveryUsualSpelling(t *testing.T) {
	named := Identity{Index: 3, UUID: "GPU-a1b2c3d4-0000-1111-2222-333344445555", BusID: "00000000:3B:00.0"}
	other := Identity{Index: 4, UUID: "GPU-a1b2c3d4-0000-1111-2222-333344445556", BusID: "0000000A:3B:00.0"}
	for _, text := range []string{
		"3", " 03\r", named.UUID, "gpu-A1B2C3D4-0000-1111-2222-333344445555", "a1b2c3d4-0000-1111-2222-333344445555",
		"00000000:3B:00.0", "0000:3b:00.0", "3b:00.0", "0000:3b:00",
	} {
		selector, err := ParseSelector(text)
		require.NoError(t, err, text)
		require.True(t, selector.Matches(named), text)
		require.False(t, selector.Matches(other), text)
	}
}

func TestSelectorRefusesWhatNamesNoGPU(t *testing.T) {
	for _, text := range []string{"", "-1", "1.5", "H100", "MIG-a1b2c3d4-0000-1111-2222-333344445555"} {
		_, err := ParseSelector(text)
		require.ErrorContains(t, err, `"`+text+`"`)
	}
}

func FuzzParseSelector(f *testing.F) {
	f.Add("0000:3b:00.0")
	f.Add("GPU-1")
	f.Fuzz(func(t *testing.T, text string) {
		if selector, err := ParseSelector(text); err == nil {
			require.False(t, selector.Matches(Identity{Index: -1}), "it matches a GPU of which nothing is known")
		}
	})
}
