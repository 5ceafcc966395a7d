package allocation

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"go.uber.org/zap"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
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

// draRound is the work on one list of pods. It returns the checkpoint, which is empty if it cannot be read.
type draRound func() draCheckpoint

func (d *draClaims) begin(ctx context.Context) draRound {
	return sync.OnceValue(func() draCheckpoint {
		latest, err := d.checkpoint.load(ctx)
		d.fault.report(ctx, err)
		return latest
	})
}

// resolve gives a container the devices of its claims. Even a whole GPU needs the checkpoint, because nothing else tells
// a monitoring tool's claim from a tenant's.
func (load draRound) resolve(c *container, claims []*podresources.DynamicResource) {
	for _, claim := range claims {
		for _, resource := range claim.GetClaimResources() {
			driver, name := resource.GetDriverName(), resource.GetDeviceName()
			if driver != draDriver {
				if mayBeGPU.MatchString(driver) {
					c.doubt(NotListed)
				}
				continue
			}
			if strings.HasPrefix(name, "gpu-vfio-") {
				continue // It is passed through to a virtual machine, and NVML does not have it.
			}
			switch prepared := load().find(name, claim, c.names.Pod); {
			case prepared != nil && prepared.admin:
			case prepared == nil || prepared.device == "":
				c.doubt(Unresolved)
			default:
				c.add(grant{device: prepared.device})
				// A claim that was not made for one pod can outlive it, and go on to another pod of the same name.
				if strings.HasPrefix(claim.GetClaimName(), c.names.Pod+"-") && len(prepared.podUIDs) == 1 {
					c.podUID = cmp.Or(c.podUID, prepared.podUIDs[c.names.Pod])
				}
			}
		}
	}
}

// draCheckpoint has the claims on each device, by the driver's name for the device.
type draCheckpoint map[string][]*preparedDevice

// preparedDevice is one device of one claim.
type preparedDevice struct {
	// namespace and claim are empty before the driver's release 25.12.
	namespace, claim string
	// podUIDs has the pods that the claim was reserved for when it was prepared, by name.
	podUIDs map[string]string
	// device is as in a grant, or "" if it is not known.
	device string
	admin  bool
}

// find returns nil unless exactly one recorded claim fits.
func (c draCheckpoint) find(name string, claim *podresources.DynamicResource, pod string) (found *preparedDevice) {
	for _, p := range c[name] {
		fits := p.claim == claim.GetClaimName() && p.namespace == claim.GetClaimNamespace()
		if p.claim == "" {
			fits = p.podUIDs[pod] != "" || len(c[name]) == 1 && !p.admin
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
		ReservedFor []struct{ Resource, Name, UID string }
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
	podUIDs := map[string]string{}
	for _, user := range r.Status.ReservedFor {
		if user.Resource == "pods" {
			podUIDs[user.Name] = device.Text(user.UID, device.MaxName)
		}
	}
	devices := map[string]*preparedDevice{}
	for _, result := range r.Status.Allocation.Devices.Results {
		if earlier := devices[result.Device]; result.Driver != draDriver || earlier != nil && !earlier.admin {
			continue
		}
		p := &preparedDevice{namespace: r.Namespace, claim: r.Name, podUIDs: podUIDs, admin: result.AdminAccess}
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
