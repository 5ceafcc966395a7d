package health

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// The driver's fabric state only says how a GPU's registration ended. It stays healthy when Fabric Manager dies later.
var fabricManagerRules = table{
	// It takes three collections, since a restart by an operator or by systemd is no fault.
	device.ConditionFabricManagerDown: {
		evidence: device.SetOf(device.NVLinkUp), check: checkFabricManager, inARow: 3, holdsRelapse: true,
		state: device.HealthDegraded, action: device.ActionCheckFabric, drains: true,
	},
}

// crashLoop is how often Fabric Manager may be started again. The condition lasts until it has not been for as long.
var crashLoop = threshold{count: 3, within: 10 * time.Minute}

// longestStart is the time in which new processes count as one start. The daemon forks, and its parent waits until the
// fabric is set up.
const longestStart = time.Minute

const crashLoopDetail = "Fabric Manager is started again and again"

// daemonFinding is what a collection shows of the daemon. steady is true if no new one has been seen for crashLoop's time.
type daemonFinding struct {
	finding
	steady bool
}

// fabricManager is what is known of that daemon in this boot. The store's mutex guards it.
type fabricManager struct {
	// seen is true once it has been seen running. One that never was may run outside this machine.
	seen bool
	// pid is that of the last one that this process has seen, since lastStart. starts was last raised at counted.
	pid                int
	starts             float64
	growth             growth
	lastStart, counted time.Time
}

// noteFabricManager returns what a collection shows of the daemon, for each GPU that depends on it.
func (s *Store) noteFabricManager(snapshot *device.Snapshot) daemonFinding {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := &s.fabricManager
	pid, known := snapshot.FabricManager.Get()
	if !known {
		return daemonFinding{}
	}
	if pid != 0 && pid != m.pid {
		m.seen, m.pid, m.lastStart = true, pid, snapshot.Time
		if snapshot.Time.Sub(m.counted) >= longestStart {
			m.starts, m.counted = m.starts+1, snapshot.Time
		}
	}
	return daemonFinding{m.judge(pid, snapshot.Time), snapshot.Time.Sub(m.lastStart) >= crashLoop.within}
}

func (m *fabricManager) judge(pid int, now time.Time) finding {
	switch {
	case !m.seen:
		return finding{}
	case m.pid != 0 && m.growth.observe(now, m.starts, 0, crashLoop) == present:
		return finding{outcome: certain, detail: crashLoopDetail}
	case pid == 0:
		return finding{outcome: present, detail: "Fabric Manager has stopped running"}
	}
	return finding{outcome: absent}
}

func checkFabricManager(o *observation) finding {
	if o.held.OK && o.held.Value.Detail == crashLoopDetail && !o.fabricManager.steady {
		return finding{}
	}
	if found := o.fabricManager.finding; found.outcome < present || o.dependsOnSwitch() {
		return found
	}
	return finding{outcome: absent}
}

// dependsOnSwitch reports whether the GPU has, or has had, an NVLink that is not known to lead to another GPU.
func (o *observation) dependsOnSwitch() bool {
	return slices.ContainsFunc(o.record.linkEnds(), device.NVLinkEnd.MayBeSwitch)
}

func (s *Store) hasSeenFabricManager(nowSeen bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fabricManager.seen = s.fabricManager.seen || nowSeen
	return s.fabricManager.seen
}
