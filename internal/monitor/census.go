package monitor

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// census notices devices that come and go. Those of the first collection have not come.
type census struct {
	known map[string]*device.DeviceChange
}

func (c *census) note(now time.Time, answers []answer, tell func(device.Event)) {
	first := c.known == nil
	if first {
		c.known = map[string]*device.DeviceChange{}
	}
	// A GPU that does not answer is still there, and may still have its MIG devices.
	present, unsure := map[string]bool{}, map[string]bool{}
	for _, a := range answers {
		if a.vanished || a.id.UUID == "" || len(a.devices) == 0 {
			continue
		}
		unsure[a.id.UUID] = a.err != nil || a.devices[0].ChildrenFault != device.NoFault
		for i := range a.devices {
			id := &a.devices[i].Identity
			present[id.UUID] = true
			if c.known[id.UUID] == nil {
				c.known[id.UUID] = &device.DeviceChange{Device: *id, FirstSeen: now}
				if !first {
					tell(device.DeviceChange{Time: now, Device: *id, Added: true, FirstSeen: now})
				}
			}
		}
	}
	for uuid, gone := range c.known {
		if !present[uuid] && !unsure[string(gone.Device.Parent)] {
			delete(c.known, uuid)
			gone.Time = now
			tell(*gone)
		}
	}
}
