package inventory

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Changes notices devices that come and go. The zero Changes is ready for use, by the goroutine that collects.
type Changes struct {
	// present has the devices of the last collection, each as the event that its going would be.
	present map[device.Key]*device.PresenceChange
	// awaited has the indexes whose first answer a slow driver has not given yet.
	awaited map[int]bool
}

// Note returns what has changed since the last call. The devices of the first call do not count as added.
func (c *Changes) Note(now time.Time, answers []device.Answer) (changes []device.PresenceChange) {
	first := c.present == nil
	if first {
		c.present, c.awaited = map[device.Key]*device.PresenceChange{}, map[int]bool{}
	}
	// A GPU that does not answer is still there, and may still have its MIG devices.
	found, childrenUnknown := map[device.Key]bool{}, map[device.Key]bool{}
	for i := range answers {
		a := &answers[i]
		fromTheStart := first || c.awaited[a.Index]
		if delete(c.awaited, a.Index); fromTheStart && device.NoEvidence(a.Err) {
			c.awaited[a.Index] = true
		}
		if a.Unlisted || a.UUID == "" || len(a.Devices) == 0 {
			continue
		}
		childrenUnknown[a.Key] = a.Err != nil || a.Devices[0].ChildrenFault != device.NoFault
		for j := range a.Devices {
			id := &a.Devices[j].Identity
			found[id.Key] = true
			if change := c.present[id.Key]; change != nil {
				change.Device = *id
				continue
			}
			c.present[id.Key] = &device.PresenceChange{Device: *id, FirstSeen: now}
			if !fromTheStart {
				changes = append(changes, device.PresenceChange{Time: now, Device: *id, Added: true, FirstSeen: now})
			}
		}
	}
	for key, change := range c.present {
		if !found[key] && !childrenUnknown[change.Device.Parent] {
			delete(c.present, key)
			change.Time = now
			changes = append(changes, *change)
		}
	}
	return changes
}
