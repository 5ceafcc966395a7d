//go:build linux && cgo

package nvml

import "github.com/NVIDIA/go-nvml/pkg/nvml"

const (
	// firstListRoom is enough for nearly every list, so that one call reads it.
	firstListRoom = 256
	// longestList bounds every list. A longer one counts as a failed call.
	longestList = 1 << 16
	// mostListCalls bounds the calls for a list that keeps growing.
	mostListCalls = 6
)

// readList calls list until the driver's entries fit, and returns them. They are in *buffer, which is kept for the next
// time. The buffer is headroom times as long as the driver is told, for drivers whose entries are longer than a T.
func readList[T any](buffer *[]T, headroom int, list func(into []T) (int, nvml.Return)) ([]T, nvml.Return) {
	room := max(len(*buffer)/headroom, firstListRoom)
	for range mostListCalls {
		if len(*buffer) < room*headroom {
			*buffer = make([]T, room*headroom)
		}
		count, ret := list((*buffer)[:room])
		if ret == nvml.SUCCESS && count <= room {
			return (*buffer)[:count], ret
		}
		if ret != nvml.SUCCESS && ret != nvml.ERROR_INSUFFICIENT_SIZE {
			return nil, ret
		}
		if room == longestList {
			break
		}
		room = min(2*max(room, count), longestList)
	}
	return nil, nvml.ERROR_INSUFFICIENT_SIZE
}
