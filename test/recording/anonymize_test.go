package recording

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
)

func TestIdentifiersAreReplacedWhereverTheyStand(t *testing.T) {
	const (
		gpu, cluster = "d37e67a5-91dd-3774-a5cb-99096249601a", "8f750be4-dfbc-23b9-b33f-da729a536494"
		standIn      = "51a0ec00-0000-4000-8000-00000000000"
	)
	raw := func(text string) string {
		id := uuid.MustParse(text)
		return string(id[:])
	}
	cases := []struct{ function, given, want string }{
		{"nvmlDeviceGetName", "board 1324321002473 of D37E67A5-91DD-3774-A5CB-99096249601A\x00", "board 0000000000001 of " + standIn + "0\x00"},
		{"nvmlDeviceGetPciInfo_v3", "\xff" + raw(gpu), "\xff" + raw(standIn+"0")},
		{"nvmlDeviceGetUUID", "GPU-" + gpu + "\x00", "GPU-" + standIn + "0\x00"},
		{"nvmlDeviceGetUUID", "MIG-GPU-" + gpu + "/1/0\x00", "MIG-GPU-" + standIn + "0/1/0\x00"},
		{"nvmlDeviceGetSerial", "1324321002473\x00", "0000000000001\x00"},
		{"nvmlDeviceGetSerial", "1324321002473\x00", "0000000000001\x00"},
		{"nvmlDeviceGetSerial", "7\x00", "2\x00"},
		{"nvmlDeviceGetUUID", "GPU-odd\x00", "0000003\x00"},
		{"nvmlDeviceGetVbiosVersion", "97.00\x00", "97.00\x00"},
		{"nvmlDeviceGetGpuFabricInfoV", "vers" + raw(cluster) + "rest", "vers" + raw(standIn+"1") + "rest"},
		{"nvmlDeviceGetGpuFabricInfo", raw(cluster) + "rest", raw(standIn+"1") + "rest"},
		{"nvmlDeviceGetGpuFabricInfo", string(uuid.Nil[:]) + "rest", string(uuid.Nil[:]) + "rest"},
	}
	var calls []Call
	for _, c := range cases {
		calls = append(calls, Call{Function: c.function, Answer: []byte(c.given)})
	}
	calls = append(calls, Call{Function: "nvmlDeviceGetMemoryLimits_v1", Question: "/kubepods-pod0b9f5c1e_7a55_4d0c_9c1f_3f6d2a8e4b77.slice"})
	anonymize(calls)
	for i, c := range cases {
		assert.Equal(t, c.want, string(calls[i].Answer), c.function)
	}
	assert.Equal(t, "/kubepods-pod51a0ec00_0000_4000_8000_000000000002.slice", calls[len(cases)].Question)
}
