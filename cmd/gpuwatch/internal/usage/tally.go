package usage

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Use is what one workload spent on GPUs of one model, in one of a query's parts. What does not apply is empty.
type Use struct {
	// Part is one of Query.Parts.
	Part Period
	// Kind is unattributed for what nobody held. Held is then the unallocated time.
	Kind                         device.WorkloadKind
	ID, User, Account, Namespace string
	// Name is what people know the workload by, if that is not its id: a container's or a job's name.
	Name string
	// Model is that of the GPU, for a MIG device too.
	Model string
	// Labels has the values of Query.Labels, by name.
	Labels map[string]string
	Spent
}

// Spent is GPU-seconds and joules.
type Spent struct {
	// Measured is the part of Held in which activity was measured, and Busy the part of that with work. The rest of
	// Measured is idle, and the rest of Held is neither.
	Held, Measured, Busy float64
	Joules               device.Opt[float64]
	// Progress has no bounds.
	Progress device.Progress
}

// Times returns a fraction of each figure.
func (s *Spent) Times(f float64) Spent {
	part := *s
	a := &part.Progress.Activity.Value
	for _, figure := range [...]*float64{
		&part.Held, &part.Measured, &part.Busy, &part.Joules.Value, &part.Progress.Stalled.Value, &a.Measured, &a.SM, &a.Tensor, &a.FLOP,
	} {
		*figure *= f
	}
	return part
}

// IsNothing reports whether no figure is above 0.
func (s *Spent) IsNothing() bool {
	return max(s.Held, s.Busy, s.Joules.Value, s.Progress.Stalled.Value, s.Progress.Activity.Value.Measured) <= 0
}

func (s *Spent) add(more Spent) {
	s.Held, s.Measured, s.Busy = s.Held+more.Held, s.Measured+more.Measured, s.Busy+more.Busy
	if more.Joules.OK {
		s.Joules = device.Some(s.Joules.Value + more.Joules.Value)
	}
	s.Progress.Add(&more.Progress)
}

// Coverage says how much of a period has data.
type Coverage struct {
	// GPUs is the number of GPUs of which anything is known, and Seconds the GPU-seconds of the period for which they
	// have data. If nothing is missing, that is GPUs times the period's length.
	GPUs    int
	Seconds float64
	// Gaps has the times in which no GPU has data, oldest first. A reader that cannot tell leaves it empty.
	Gaps []Period
}

// Tally is what a reader has found. One goroutine at a time may use it.
type Tally struct {
	Coverage Coverage
	// Notes has whole sentences for the user, about what may be missing or wrong.
	Notes []string

	query  *Query
	groups map[groupKey]*group
	models map[string]bool
	// inOrder has the groups as they came, which is much quicker to walk and to sort.
	inOrder []*group
}

type groupKey struct {
	unallocated bool
	values      string
}

// group is the uses of one row. Models are kept apart, since each has its price.
type group struct {
	unallocated bool
	values      []string
	name        string
	byModel     []modelSum
}

type modelSum struct {
	model string
	sum
}

// sum is several uses. Idle time is summed apart, so that a workload which is busier than its share hides no other's.
type sum struct {
	Spent
	idle float64
}

// NameOf returns the Name of a Use. That of an array's task ends in its id, as in "train 3_1".
func NameOf(container, job, arrayID string) string {
	return strings.TrimSpace(cmp.Or(container, job) + " " + arrayID)
}

// NewTally returns an empty tally.
func NewTally(q *Query) *Tally {
	return &Tally{query: q, groups: map[groupKey]*group{}, models: map[string]bool{}}
}

// Add adds a use to its row. Uses may come in any order and any number of pieces.
func (t *Tally) Add(u *Use) {
	values, unallocated := t.query.values(u), u.Kind == device.WorkloadUnattributed
	key := groupKey{unallocated, strings.Join(values, "\x00")}
	g := t.groups[key]
	if g == nil {
		g = &group{unallocated: unallocated, values: values}
		t.groups[key], t.inOrder = g, append(t.inOrder, g)
	}
	g.name = max(g.name, u.Name) // whichever order they come in
	at := slices.IndexFunc(g.byModel, func(m modelSum) bool { return m.model == u.Model })
	if at < 0 {
		at, g.byModel, t.models[u.Model] = len(g.byModel), append(g.byModel, modelSum{model: u.Model}), true
	}
	g.byModel[at].add(u.Spent)
	g.byModel[at].idle += max(u.Measured-u.Busy, 0)
}

// columns names a row's values.
func (q *Query) columns() (names []string) {
	for _, g := range q.By {
		if g == ByWorkload {
			names = append(names, "kind", "workload", "name")
		} else {
			names = append(names, string(g))
		}
	}
	return names
}

// values returns what tells a use's row from others. A workload's name does not, so it is left empty.
func (q *Query) values(u *Use) []string {
	kind := u.Kind.String()
	if u.Kind == device.WorkloadUnattributed {
		u, kind = &Use{Part: u.Part, Model: u.Model}, ""
	}
	values := make([]string, 0, len(q.By)+2)
	for _, g := range q.By {
		switch g {
		case ByWorkload:
			values = append(values, kind, u.ID, "")
		case ByUser:
			values = append(values, u.User)
		case ByAccount:
			values = append(values, u.Account)
		case ByNamespace:
			values = append(values, u.Namespace)
		case ByModel:
			values = append(values, u.Model)
		case ByDay:
			values = append(values, u.Part.From.In(q.Period.From.Location()).Format(time.DateOnly))
		default:
			name, _ := g.Label()
			values = append(values, u.Labels[name])
		}
	}
	return values
}
