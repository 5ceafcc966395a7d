// Package usage adds up who held which GPUs in a period, for gpuwatch usage. A reader, of this node's history or of a
// Prometheus, takes a Query and fills a Tally. docs/usage.md describes each figure.
package usage

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Query says what is to be added up.
type Query struct {
	Period Period
	// By has at least one grouping, and none twice.
	By     []Grouping
	Prices Prices
}

// Progress is told how many of a reader's steps are done. It may be called from several goroutines.
type Progress func(done, total int)

// Period is the time from From up to To, which is not in it. Its days are those of the zone of From.
type Period struct {
	From time.Time `json:"since"`
	To   time.Time `json:"until"`
}

// Seconds returns its length.
func (p Period) Seconds() float64 { return p.To.Sub(p.From).Seconds() }

// Parts returns the periods that a reader must keep apart: each day if the query is by day, else the whole.
func (q *Query) Parts() (parts []Period) {
	if !slices.Contains(q.By, ByDay) {
		return []Period{q.Period}
	}
	for from := q.Period.From; from.Before(q.Period.To); {
		to := Midnight(from.Year(), from.Month(), from.Day()+1, from.Location())
		if to.After(q.Period.To) {
			to = q.Period.To
		}
		parts, from = append(parts, Period{from, to}), to
	}
	return parts
}

// Midnight returns the first moment of a day, which is 01:00 where summer time begins at 00:00.
func Midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if start.Day() != time.Date(year, month, day, 12, 0, 0, 0, zone).Day() && start.Hour() != 0 {
		_, start = start.ZoneBounds()
	}
	return start
}

// Grouping is one thing that rows are told apart by: a constant below, or label:NAME.
type Grouping string

// The groupings.
const (
	ByWorkload  Grouping = "workload"
	ByUser      Grouping = "user"
	ByAccount   Grouping = "account"
	ByNamespace Grouping = "namespace"
	ByModel     Grouping = "model"
	ByDay       Grouping = "day"
)

// Label returns the NAME of label:NAME, which is a pod's label as Kubernetes spells it.
func (g Grouping) Label() (name string, isLabel bool) { return strings.CutPrefix(string(g), "label:") }

// Labels returns the names of the labels that the query is by.
func (q *Query) Labels() (names []string) {
	for _, g := range q.By {
		if name, isLabel := g.Label(); isLabel {
			names = append(names, name)
		}
	}
	return names
}

var (
	labelName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._/-]*$`)
	groupingNames = map[string]Grouping{
		"workload": ByWorkload, "job": ByWorkload, "user": ByUser, "account": ByAccount, "namespace": ByNamespace,
		"model": ByModel, "gpu model": ByModel, "gpu-model": ByModel, "gpu_model": ByModel, "day": ByDay, "date": ByDay,
	}
)

// ParseGroupings takes the values of --by. With none, rows are by workload.
func ParseGroupings(texts []string) (all []Grouping, err error) {
	for _, text := range texts {
		word, label, _ := strings.Cut(text, ":")
		word, label = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(word)), "s"), strings.TrimSpace(label)
		g, known := groupingNames[word]
		if word == "label" && labelName.MatchString(label) {
			g = Grouping("label:" + label)
		} else if !known || label != "" {
			return nil, fmt.Errorf("%q is not workload, user, account, namespace, model, day or a pod's label, as in label:team", text)
		}
		if !slices.Contains(all, g) {
			all = append(all, g)
		}
	}
	if len(all) == 0 {
		return []Grouping{ByWorkload}, nil
	}
	return all, nil
}
