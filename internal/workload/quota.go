package workload

import (
	"path/filepath"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// declared makes a quota of bytes and a ratio, where 0 is no limit.
func declared(source device.QuotaSource, memory, compute float64) device.Quota {
	limit := func(value float64) device.Opt[device.Limit] {
		if value == 0 {
			return device.Opt[device.Limit]{}
		}
		return device.Some(device.Limit{Value: value, Source: source})
	}
	return device.Quota{MemoryLimit: limit(memory), ComputeLimit: limit(compute)}
}

// tightest returns the lowest of each limit.
func tightest(quotas ...device.Quota) (all device.Quota) {
	lower := func(into *device.Opt[device.Limit], limit device.Opt[device.Limit]) {
		if limit.OK && (!into.OK || limit.Value.Value < into.Value.Value) {
			*into = limit
		}
	}
	for _, q := range quotas {
		lower(&all.MemoryLimit, q.MemoryLimit)
		lower(&all.ComputeLimit, q.ComputeLimit)
	}
	return all
}

// addQuota finds c's quota, and returns the cgroups whose limits the driver is to be asked for next time.
func (c *claim) addQuota(root string) (cgroups []string) {
	if c.who.Kind == device.WorkloadUnknown {
		return nil
	}
	quotas := []device.Quota{flexAIQuota(root, &c.who, c.device)}
	// The oldest process has the environment that the workload was given.
	var oldest *identity
	for _, p := range c.processes {
		if p.who.hami != nil && (oldest == nil || p.who.started < oldest.started) {
			oldest = p.who
		}
	}
	if oldest != nil {
		quotas = append(quotas, oldest.hami.quota(c.device))
	}
	cgroups = c.commonCgroups(root)
	for _, path := range cgroups {
		quotas = append(quotas, declared(device.SourceCgroup, c.device.CgroupLimits[path], 0))
	}
	c.quota = tightest(quotas...)
	return cgroups
}

// commonCgroups returns the cgroups that hold all of c's processes. Only their limits are the workload's.
func (c *claim) commonCgroups(root string) (paths []string) {
	if len(c.processes) == 0 || c.device.Kind == device.MIG {
		return nil
	}
	for _, of := range []func(*placement) string{func(p *placement) string { return p.top }, func(p *placement) string { return p.leaf }} {
		path := of(&c.processes[0].who.where)
		if len(path) > 1 && path == filepath.Clean(path) && !slices.ContainsFunc(c.processes, func(p use) bool { return of(&p.who.where) != path }) {
			paths = append(paths, filepath.Join(root, "sys/fs/cgroup", path))
		}
	}
	return slices.Compact(paths)
}
