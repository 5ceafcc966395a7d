// Package collector reads what a Collector on this machine has left in its state directory about the health of the GPUs.
package collector

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// Verdicts is what the Collector's receivers have said in this boot.
type Verdicts struct {
	// Age is the time since the newest collection. It is absent if no receiver has given verdicts in this boot.
	Age device.Opt[time.Duration]
	// Faults has the conditions that hold, but for those that an operator has cleared since.
	Faults []Fault
	// Lasting has those from an earlier boot that no reboot cures. The GPU may have been replaced since.
	Lasting []Fault
	// Unconfirmed has those from an earlier boot that drained, and whose end only a Collector can see.
	Unconfirmed []Fault
	// Receivers has those that have collected in this boot.
	Receivers []Receiver
	// Ignored is the health.ignore of the receivers that ran last, in whichever boot.
	Ignored device.Ignored
	// Err says what could not be read.
	Err error
}

// Receiver says how far one receiver's verdicts reach.
type Receiver struct {
	Name    string
	Stopped bool
	Driver  device.DriverState
	// Judged has the devices with a verdict, and Cleared those whose verdict a waiting request has made void.
	Judged, Cleared []device.Identity
	state.Gaps
}

// Fault is one condition in a verdict of the Collector.
type Fault struct {
	// GPU is the device that has it, which can be a network port too.
	GPU device.Identity
	device.Condition
	// Age is the time since the last collection, and Stale is true if the Collector has stopped reading the GPUs.
	Age   time.Duration
	Stale bool
}

// IdentityOf returns which GPU a verdict is about.
func IdentityOf(v *state.DeviceVerdict) device.Identity {
	return device.Identity{Key: v.Key, UUID: v.UUID, BusID: v.BusID, Index: v.Index, Name: v.Name}
}

// Identities returns the devices on which a receiver has a verdict, the GPUs first, each with that verdict.
func Identities(v *state.Verdicts) iter.Seq2[device.Identity, *state.DeviceVerdict] {
	return func(yield func(device.Identity, *state.DeviceVerdict) bool) {
		for kind, list := range [][]state.DeviceVerdict{device.GPU: v.GPUs, device.NetworkPort: v.Ports} {
			for i := range list {
				id := IdentityOf(&list[i])
				if id.Kind = device.Kind(kind); !yield(id, &list[i]) {
					return
				}
			}
		}
	}
}

// HasStopped reports whether a receiver has missed more collections than a slow driver explains. A time far ahead
// is from before the clock was set back, and a receiver that runs would have replaced it.
func HasStopped(v *state.Verdicts, now state.Clock) bool {
	const slowCollection = 5 * time.Second
	return v.BootID != now.BootID || now.Time.Sub(v.Collected).Abs() > 2*v.Interval+slowCollection
}

// Watcher reads the verdicts again and again. One goroutine uses it at a time.
type Watcher struct {
	// Directory is the state directory, or "" for none. Root is the host's root directory.
	Directory, Root string
	Devices         device.Selection

	runner blocking.Runner
	// last has the faults of the last read that returned, and lastRead its time.
	last     []Fault
	lastRead time.Time
}

// readTimeout is how long a snapshot waits for the state directory.
const readTimeout = time.Second

// Read returns the verdicts on the selected GPUs and on every port. A disk that blocks delays only the first call that meets it.
// While it blocks, the faults that were last read are given as stale.
func (w *Watcher) Read(ctx context.Context) Verdicts {
	if w.Directory == "" {
		return Verdicts{}
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	verdicts, answered := blocking.Call(ctx, &w.runner, w.read)
	if answered {
		w.last, w.lastRead = verdicts.Faults, time.Now()
		return verdicts
	}
	for _, f := range w.last {
		f.Age, f.Stale = f.Age+time.Since(w.lastRead), true
		verdicts.Faults = append(verdicts.Faults, f)
	}
	verdicts.Err = fmt.Errorf("%s does not answer", w.Directory)
	return verdicts
}

func (w *Watcher) read() (all Verdicts) {
	var (
		receivers []*state.Receiver
		files     []*state.Verdicts
	)
	receivers, all.Err = state.OpenReceivers(w.Directory)
	for _, receiver := range receivers {
		verdicts, err := receiver.Verdicts()
		if all.Err = errors.Join(all.Err, err); verdicts != nil {
			files = append(files, verdicts)
			w.add(&all, receiver, verdicts)
		}
		receiver.Close()
	}
	all.Ignored = lastIgnored(files)
	return all
}

// lastIgnored leaves out the receivers that had stopped before the last one did, such as one that has been renamed.
func lastIgnored(files []*state.Verdicts) (all device.Ignored) {
	if len(files) == 0 {
		return all
	}
	last := slices.MaxFunc(files, func(a, b *state.Verdicts) int { return a.Collected.Compare(b.Collected) })
	for _, v := range files {
		if !HasStopped(v, state.Clock{Time: last.Collected, BootID: last.BootID}) {
			all.Conditions = append(all.Conditions, v.Ignored.Conditions...)
			all.XIDs, all.SXIDs = append(all.XIDs, v.Ignored.XIDs...), append(all.SXIDs, v.Ignored.SXIDs...)
		}
	}
	return all
}

// judgedByThePast has the conditions that the Collector finds again after a reboot, from the links that it has seen before.
var judgedByThePast = []device.ConditionName{device.ConditionNVLinkDown, device.ConditionPortDown, device.ConditionPortSlow}

func (w *Watcher) add(all *Verdicts, receiver *state.Receiver, verdicts *state.Verdicts) {
	now := state.Now(state.BootID(w.Root))
	thisBoot, age := verdicts.BootID == now.BootID, max(now.Time.Sub(verdicts.Collected), 0)
	r := Receiver{Name: device.Text(receiver.Name, device.MaxName), Stopped: HasStopped(verdicts, now), Driver: verdicts.Driver}
	requests, _ := receiver.ClearRequests() // other users than root and the Collector's cannot know of them
	for id, verdict := range Identities(verdicts) {
		// The ports are read without the driver.
		isPort := id.Kind == device.NetworkPort
		if !isPort && !w.Devices.Takes(id) {
			continue
		}
		// A request from before the last collection has had its effect, and stays only if it cannot be removed.
		waits := func(r state.ClearRequest) bool { return r.GPU == id.Key && r.Asked.Time.After(verdicts.Collected) }
		if slices.ContainsFunc(requests, waits) {
			r.Cleared = append(r.Cleared, printable(id))
			continue
		}
		r.Judged = append(r.Judged, printable(id))
		for _, condition := range verdict.Conditions {
			condition.Detail = device.Text(condition.Detail, device.MaxPath)
			// An older Collector does not say which conditions drain. Each of its failures does.
			condition.Drains = condition.Drains || verdicts.Gaps == nil && condition.State == device.HealthFailed
			fault := Fault{printable(id), condition, age, r.Stopped || r.Driver != device.DriverOK && !isPort}
			switch {
			case thisBoot:
				all.Faults = append(all.Faults, fault)
			case condition.Action == device.ActionReplace:
				all.Lasting = append(all.Lasting, fault)
			case condition.Drains && slices.Contains(judgedByThePast, condition.Name):
				all.Unconfirmed = append(all.Unconfirmed, fault)
			}
		}
	}
	if !thisBoot {
		return
	}
	if verdicts.Gaps != nil {
		r.Gaps = *verdicts.Gaps
	}
	if all.Receivers = append(all.Receivers, r); !all.Age.OK || age < all.Age.Value {
		all.Age = device.Some(age)
	}
}

func printable(id device.Identity) device.Identity {
	for _, text := range []*string{(*string)(&id.Key), &id.Name, &id.BusID} {
		*text = device.Text(*text, device.MaxName)
	}
	return id
}
