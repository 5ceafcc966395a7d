package inventory

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// View decides which devices are in one monitor's snapshots. It belongs to the goroutine that collects.
type View struct {
	inventory *Inventory
	bus       *Bus
	selection device.Selection
	log       *zap.Logger
	warned    map[warning]bool
	// listed has the GPUs that the driver has listed to this monitor. Of those from earlier it has only the ones
	// given to Expect, since a restart may have been given fewer GPUs on purpose.
	listed map[device.Key]bool
}

// NewView returns a view that has seen no GPU yet.
func NewView(inventory *Inventory, bus *Bus, selection device.Selection, log *zap.Logger) *View {
	return &View{
		inventory: inventory, bus: bus, selection: selection, log: log,
		listed: map[device.Key]bool{}, warned: map[warning]bool{},
	}
}

// Expect names GPUs from before the start that are to be reported as lost if the driver does not list them.
func (v *View) Expect(gpus []device.Key) {
	for _, key := range gpus {
		v.listed[key] = true
	}
}

// Identify gives every device in the answers a key that no other has, and each MIG device its parent. It drops the
// second answer of a GPU that the driver lists twice.
func (v *View) Identify(answers []device.Answer) []device.Answer {
	for _, busID := range v.inventory.noteReported(answers) {
		v.warnOnce(warning{sharedBusID, "bus_id", busID})
	}
	taken, unique := map[device.Key]bool{}, answers[:0]
	for _, a := range answers {
		if taken[a.Key] {
			v.warnOnce(warning{listedTwice, "uuid", a.UUID})
			continue
		}
		if a.UUID != "" && string(a.Key) != a.UUID {
			v.warnOnce(warning{sharedUUID, "uuid", a.UUID})
		}
		taken[a.Key], unique = true, append(unique, a)
		for i := range a.Devices {
			if dev := &a.Devices[i]; dev.Kind == device.MIG {
				dev.Key, dev.Parent = migKey(&a.Identity, &dev.Identity, taken), a.Key
				taken[dev.Key] = true
			} else {
				dev.Key, dev.BusID = a.Key, a.BusID
			}
		}
	}
	return unique
}

const (
	sharedUUID  = "Two GPUs give the same UUID. They are reported apart, with the bus id added to hw.id."
	sharedBusID = "Two GPUs give the same bus id. An XID in the kernel log counts only for the one that confirms it."
	listedTwice = "The driver lists one GPU twice. It is reported once."
)

// warning is a message with one field.
type warning struct{ message, field, value string }

func (v *View) warnOnce(w warning) {
	if !v.warned[w] {
		v.warned[w] = true
		v.log.Warn(w.message, zap.String(w.field, w.value))
	}
}

// AddUnlisted adds, as lost, the GPUs that a working driver no longer lists, but for those that have been replaced or
// given to a virtual machine. If several have gone and none is left, it blames the driver instead.
func (v *View) AddUnlisted(snapshot *device.Snapshot, answers []device.Answer) []device.Answer {
	if snapshot.Driver.State != device.DriverOK {
		return answers
	}
	v.inventory.forgetReplaced(answers)
	// If the list changed in the middle of the collection, a GPU that is missing from it may only have moved.
	cause := errUnlisted
	if len(answers) != snapshot.GPUCount.Value || slices.ContainsFunc(answers, func(a device.Answer) bool { return a.Err != nil }) {
		cause = errNotFound
	}
	lost := v.unlisted(answers, cause)
	if len(answers) == 0 && len(lost) > 1 {
		snapshot.Driver = device.DriverStatus{State: device.DriverError, Cause: "the driver no longer lists any GPU"}
		return answers
	}
	return append(answers, lost...)
}

var (
	errUnlisted = fmt.Errorf("%w: the driver no longer lists it", device.ErrLost)
	errNotFound = errors.New("the GPU is not among those that answered")
)

func (v *View) unlisted(answers []device.Answer, cause error) (lost []device.Answer) {
	now := map[device.Key]bool{}
	for i := range answers {
		if a := &answers[i]; a.UUID != "" {
			now[a.Key], v.listed[a.Key] = true, true
		}
	}
	var gone []device.Key
	for key := range v.listed {
		if !now[key] {
			gone = append(gone, key)
		}
	}
	slices.Sort(gone)
	for _, key := range gone {
		if id, known := v.inventory.Lookup(key); !known {
			delete(v.listed, key)
		} else if !v.bus.passedThrough(id.BusID) {
			lost = append(lost, device.Answer{Identity: id, Devices: []device.Device{{Identity: id}}, Err: cause, Unlisted: true})
		}
	}
	return lost
}

// Select puts the devices that are to be reported into the snapshot. The Devices of each answer are then that part of
// the snapshot's, so a change to one is a change to both.
func (v *View) Select(snapshot *device.Snapshot, answers []device.Answer) {
	gpus, allIdentified := make([]device.Identity, len(answers)), true
	for i := range answers {
		gpus[i] = answers[i].Identity
		allIdentified = allIdentified && (gpus[i].UUID != "" || errors.Is(answers[i].Err, device.ErrForbidden))
	}
	unmatched := v.selection.Unmatched(gpus)
	if snapshot.Driver.State == device.DriverOK && allIdentified {
		snapshot.Unmatched = unmatched
	}

	count := 0
	for i := range answers {
		a := &answers[i]
		if a.Err != nil && v.reportsFailed(a, snapshot.Driver.State, unmatched) {
			markFailed(&a.Devices[0])
		} else if a.Err != nil {
			a.Devices = nil
			if a.UUID == "" && (v.selection.Takes(a.Identity) || !errors.Is(a.Err, device.ErrForbidden)) {
				snapshot.UnknownGPUs++
			}
		}
		if errors.Is(a.Err, device.ErrPending) {
			snapshot.PendingGPUs++
		}
		count += len(a.Devices)
	}
	snapshot.Devices = make([]device.Device, 0, count)
	for i := range answers {
		first := len(snapshot.Devices)
		snapshot.Devices = append(snapshot.Devices, answers[i].Devices...)
		answers[i].Devices = slices.Clip(snapshot.Devices[first:])
	}
}

// reportsFailed decides on a GPU that did not answer. For the others, the worker has applied the selection.
func (v *View) reportsFailed(a *device.Answer, driver device.DriverState, unmatched []device.Selector) bool {
	selection := v.selection
	if a.UUID == "" {
		// A placeholder is worth reporting only if the fault is that GPU's own.
		if driver != device.DriverOK || errors.Is(a.Err, device.ErrForbidden) || device.NoEvidence(a.Err) {
			return false
		}
		if slices.ContainsFunc(unmatched, func(s device.Selector) bool { return slices.Contains(selection.Include, s) }) {
			selection.Include = nil // it may be the GPU that was asked for and not found
		}
	}
	return selection.Takes(a.Identity)
}

// markFailed leaves a GPU that did not answer in full with only what is true of it.
func markFailed(gpu *device.Device) {
	// These are the driver's latest readings still, and not yet the means that they would have become.
	for mean := range device.OfKind(device.Mean).All {
		gpu.Drop(mean)
	}
	if gpu.Partitioned {
		gpu.ChildrenFault = device.Failed
	}
}
