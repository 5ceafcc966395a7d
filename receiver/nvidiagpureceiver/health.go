package nvidiagpureceiver

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// recordHealth records a GPU's verdict, its conditions and its counts of XIDs.
func (r *recorder) recordHealth(now pcommon.Timestamp, dev *device.Device) {
	mb, id := r.mb, string(dev.Key)
	r.recordVerdict(now, dev.Key, metadata.AttributeHwTypeGpu, dev.Health)
	if xids, ok := dev.XIDs.Get(); ok {
		r.setDeviceStart(xids.Since)
		for class, count := range xids.ByClass {
			attribute := metadata.MapAttributeNvidiaGpuXidClass[device.XIDClass(class).String()]
			mb.RecordNvidiaGpuXidErrorsDataPoint(now, int64(count), r.host, id, attribute)
		}
		for _, code := range slices.Sorted(maps.Keys(xids.ByCode)) {
			mb.RecordNvidiaGpuXidOccurrencesDataPoint(now, int64(xids.ByCode[code]), r.host, id, int64(code))
		}
		meaning := "no error"
		if xids.Last != 0 {
			meaning = r.vendor.XID(xids.Last).Meaning
		}
		mb.RecordNvidiaGpuXidLastDataPoint(now, int64(xids.Last), r.host, id, int64(xids.Last), meaning)
	}
}

// recordVerdict records the verdict on a GPU or a network port, and its conditions.
func (r *recorder) recordVerdict(now pcommon.Timestamp, key device.Key, kind metadata.AttributeHwType, health device.Opt[device.Verdict]) {
	verdict, ok := health.Get()
	if !ok {
		return
	}
	for state := range device.HealthFailed + 1 {
		current := device.OneIf[int64](state == verdict.State)
		r.mb.RecordHwStatusDataPoint(now, current, r.host, string(key), kind, metadata.MapAttributeHwState[state.String()])
	}
	for i, c := range slices.Concat(verdict.Holding, verdict.Cleared) {
		holds := device.OneIf[int64](i < len(verdict.Holding))
		r.mb.RecordNvidiaGpuHealthConditionDataPoint(now, holds, r.host, string(key), kind, c.Name.String(), c.Action.String())
		if holds == 1 && c.Drains {
			r.mb.RecordNvidiaGpuHealthDrainDataPoint(now, 1, r.host, string(key), kind, c.Name.String())
		}
	}
}

// recordSwitches records the counts of SXids, for the host's resource.
func (r *recorder) recordSwitches(now pcommon.Timestamp, switches []device.SwitchErrors) {
	for _, s := range switches {
		r.mb.SetStartTime(s.Since)
		r.mb.RecordNvidiaGpuNvswitchErrorsDataPoint(now, int64(s.NonFatal), r.host, s.BusID, metadata.AttributeNvidiaGpuSxidSeverityNonFatal)
		r.mb.RecordNvidiaGpuNvswitchErrorsDataPoint(now, int64(s.Fatal), r.host, s.BusID, metadata.AttributeNvidiaGpuSxidSeverityFatal)
	}
}
