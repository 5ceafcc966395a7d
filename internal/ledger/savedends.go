package ledger

import "github.com/otelcol-gpu/otelcol-gpu/internal/device"

// SavedEnds is the stored form of end events that may not have left the process yet.
type SavedEnds []savedEnd

type savedEnd struct {
	Workload savedIdentity `json:"workload"`
	Run      savedRun      `json:"run"`
}

// SaveEnds returns the stored form of the ends of one collection.
func SaveEnds(ends []device.WorkloadEnd) (saved SavedEnds) {
	for i := range ends {
		e := &ends[i]
		saved = append(saved, savedEnd{saveIdentity(&e.Workload), savedRun{
			ID: e.ID, From: nanosOf(e.Time.Add(-e.Duration)), Until: nanosOf(e.Time),
			savedSpent: saveSpent(e.Spent), PeakMemory: pointer(e.PeakMemory), savedProgress: saveProgress(&e.Progress),
		}})
	}
	return saved
}

// Events returns the events as they were.
func (saved SavedEnds) Events() (ends []device.WorkloadEnd) {
	for i := range saved {
		r := &saved[i].Run
		ends = append(ends, device.WorkloadEnd{
			ID: r.ID, Time: r.Until.time(), Duration: r.Until.time().Sub(r.From.time()), Workload: saved[i].Workload.identity(),
			Spent: r.spent(), Progress: r.progress(), PeakMemory: optional(r.PeakMemory),
		})
	}
	return ends
}
