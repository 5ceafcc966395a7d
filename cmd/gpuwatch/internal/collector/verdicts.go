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
	// Err says what could not be read.
	Err error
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

// HasStopped reports whether a receiver has missed more collections than a slow driver explains.
func HasStopped(v *state.Verdicts, now state.Clock) bool {
	const slowCollection = 5 * time.Second
	return v.BootID != now.BootID || now.Time.Sub(v.Collected) > 2*v.Interval+slowCollection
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
	var receivers []*state.Receiver
	receivers, all.Err = state.OpenReceivers(w.Directory)
	for _, receiver := range receivers {
		all.Err = errors.Join(all.Err, w.add(&all, receiver))
		receiver.Close()
	}
	return all
}

func (w *Watcher) add(all *Verdicts, receiver *state.Receiver) error {
	verdicts, err := receiver.Verdicts()
	if verdicts == nil {
		return err
	}
	now := state.Now(state.BootID(w.Root))
	if verdicts.BootID != now.BootID {
		return nil
	}
	age := max(now.Time.Sub(verdicts.Collected), 0)
	if !all.Age.OK || age < all.Age.Value {
		all.Age = device.Some(age)
	}
	requests, _ := receiver.ClearRequests() // other users than root and the Collector's cannot know of them
	for gpu, verdict := range Identities(verdicts) {
		// The ports are read without the driver.
		isPort := gpu.Kind == device.NetworkPort
		stale := HasStopped(verdicts, now) || verdicts.Driver != device.DriverOK && !isPort
		// A request from before the last collection has had its effect, and stays only if it cannot be removed.
		waits := func(r state.ClearRequest) bool { return r.GPU == gpu.Key && r.Asked.Time.After(verdicts.Collected) }
		if !isPort && !w.Devices.Takes(gpu) || slices.ContainsFunc(requests, waits) {
			continue
		}
		for _, id := range []*string{(*string)(&gpu.Key), &gpu.Name, &gpu.BusID} {
			*id = device.Text(*id, device.MaxName)
		}
		for _, condition := range verdict.Conditions {
			condition.Detail = device.Text(condition.Detail, device.MaxPath)
			all.Faults = append(all.Faults, Fault{gpu, condition, age, stale})
		}
	}
	return nil
}
