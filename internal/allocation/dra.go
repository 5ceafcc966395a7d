package allocation

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.uber.org/zap"
)

const draDriver = "gpu.nvidia.com"

// draClaims finds the devices behind the claims on NVIDIA's DRA driver. It belongs to one goroutine.
type draClaims struct {
	checkpoint checkpoint[draCheckpoint]
	fault      lastingFault
}

func newDRAClaims(kubeletDir string, log *zap.Logger) *draClaims {
	path := filepath.Join(kubeletDir, "plugins", draDriver, "checkpoint.json")
	return &draClaims{checkpoint[draCheckpoint]{path: path, parse: parseDRACheckpoint}, lastingFault{
		log: log, message: "The DRA driver's checkpoint cannot be read, " +
			"so new pods with claims are billed by their processes. " + checkpointRemedy,
	}}
}

// resolve gives the containers the devices of their claims. Even a whole GPU needs the checkpoint, because nothing else
// tells a monitoring tool's claim from a tenant's.
func (d *draClaims) resolve(ctx context.Context, containers []*container) {
	var all []claimedDevice
	for _, c := range containers {
		all = appendClaimedDevices(all, c)
	}
	if len(all) == 0 {
		return
	}
	recorded, err := d.checkpoint.load(ctx)
	d.fault.report(ctx, err)
	for _, claimed := range all {
		switch prepared := recorded.find(claimed); {
		case prepared != nil && prepared.admin: // It may watch the device, which stays free for others.
		case prepared == nil || prepared.device == "":
			claimed.holder.doubt(Unresolved)
		default:
			claimed.holder.add([]grant{{device: prepared.device}})
		}
	}
}

// claimedDevice is a device of a container's claim, by the driver's name for it.
type claimedDevice struct {
	holder      *container
	claim, name string
}

func appendClaimedDevices(all []claimedDevice, c *container) []claimedDevice {
	for _, claim := range c.listed.GetDynamicResources() {
		for _, resource := range claim.GetClaimResources() {
			switch driver, name := resource.GetDriverName(), resource.GetDeviceName(); {
			case strings.HasPrefix(name, "gpu-vfio-"): // It goes to a virtual machine, and NVML does not have it.
			case driver == draDriver:
				all = append(all, claimedDevice{c, claim.GetClaimName(), name})
			case mayBeGPU(driver):
				c.doubt(NotListed)
			}
		}
	}
	return all
}

// draCheckpoint has the claims on each device, by the driver's name for the device.
type draCheckpoint map[string][]*preparedDevice

// preparedDevice is one device of one claim.
type preparedDevice struct {
	// namespace and claim are empty before the driver's release 25.12.
	namespace, claim string
	// pods has the names of those that the claim was reserved for when it was prepared.
	pods []string
	// device is as in a grant, or "" if it is not known.
	device string
	admin  bool
}

// find returns nil unless exactly one recorded claim fits.
func (c draCheckpoint) find(claimed claimedDevice) (found *preparedDevice) {
	candidates, pod := c[claimed.name], claimed.holder.names
	for _, p := range candidates {
		fits := p.claim == claimed.claim && p.namespace == pod.Namespace
		if p.claim == "" {
			onlyTenant := len(candidates) == 1 && !p.admin
			fits = onlyTenant || slices.Contains(p.pods, pod.Pod)
		}
		if fits && found != nil {
			return nil
		} else if fits {
			found = p
		}
	}
	return found
}

// recordedClaim is from cmd/gpu-kubelet-plugin/{checkpointv,prepared}.go of kubernetes-sigs/dra-driver-nvidia-gpu.
type recordedClaim struct {
	Name, Namespace, CheckpointState string
	Status                           struct {
		Allocation struct {
			Devices struct {
				Results []struct {
					Driver, Device string
					AdminAccess    bool
				}
			}
		}
		ReservedFor []struct{ Name string }
	}
	PreparedDevices []struct {
		Devices []struct {
			MIG struct {
				Concrete struct{ MIGUUID string }
				Info     struct{ UUID string } // in older releases
				Device   struct{ DeviceName string }
			}
		}
	}
}

func parseDRACheckpoint(text []byte) (draCheckpoint, error) {
	type version struct{ PreparedClaims map[string]*recordedClaim }
	var file struct{ V1, V2 *version }
	if json.Unmarshal(text, &file) != nil || file.V1 == nil && file.V2 == nil {
		return nil, errCheckpointFormat
	}
	c := draCheckpoint{}
	for _, claim := range cmp.Or(file.V2, file.V1).PreparedClaims {
		if claim != nil && (file.V2 == nil || claim.CheckpointState == "PrepareCompleted") {
			for name, prepared := range claim.devices() {
				c[name] = append(c[name], prepared)
			}
		}
	}
	return c, nil
}

// draGPU matches the driver's name for a whole GPU, which has its minor number.
var draGPU = regexp.MustCompile(`^gpu-([0-9]{1,4})$`)

func (r *recordedClaim) devices() map[string]*preparedDevice {
	var pods []string
	for _, user := range r.Status.ReservedFor {
		pods = append(pods, user.Name)
	}
	devices := map[string]*preparedDevice{}
	for _, result := range r.Status.Allocation.Devices.Results {
		// A claim can ask for one device twice. It holds it unless it only has admin access.
		if earlier := devices[result.Device]; result.Driver != draDriver || earlier != nil && !earlier.admin {
			continue
		}
		p := &preparedDevice{namespace: r.Namespace, claim: r.Name, pods: pods, admin: result.AdminAccess}
		if m := draGPU.FindStringSubmatch(result.Device); m != nil {
			p.device = "nvidia" + m[1]
		}
		devices[result.Device] = p
	}
	for _, group := range r.PreparedDevices {
		for _, prepared := range group.Devices {
			mig := prepared.MIG
			uuid := cmp.Or(mig.Concrete.MIGUUID, mig.Info.UUID)
			if p := devices[mig.Device.DeviceName]; p != nil && strings.HasPrefix(uuid, "MIG-") {
				p.device = uuid
			}
		}
	}
	return devices
}
