package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

// PanelsInJSON asks a Dashboard's queries in JSON.
type PanelsInJSON struct{ JSON }

func (PanelsInJSON) scope(q Query, end int64) workload.Scope { return q.panelScope(end) }

// Check wants the generator's values, and no others. The tries must be of one query.
func (j PanelsInJSON) Check(fleet *workload.Fleet, tries ...Try) error {
	if !tries[0].panel.total {
		return j.JSON.Check(fleet, tries...)
	}
	hours, err := fleet.Answer(*tries[0].JSON, widest(tries))
	if err != nil {
		return err
	}
	for _, t := range tries {
		if err := t.matchesTotals(hours); err != nil {
			return t.wrong(err)
		}
	}
	return nil
}

func (t Try) matchesTotals(hours workload.Answer) error {
	answer, err := parseAnswer(*t.JSON, t.body)
	if err != nil {
		return err
	}
	got, want := points{}, points{}
	for p, value := range answer {
		got[point{labels: p.Group}] = value
	}
	if len(got) != len(answer) {
		return fmt.Errorf("%d points in %d results, want one in each", len(answer), len(got))
	}
	for p, value := range hours {
		if t.scope.Covers(p.Time, t.JSON.Interval) {
			want[point{labels: p.Group}] += value
		}
	}
	return got.equal(want, tolerance)
}

// PanelsInPromQL asks a Dashboard's queries in PromQL.
type PanelsInPromQL struct {
	PromQL
	// Exact says that the system computes as Prometheus does.
	Exact bool
}

func (PanelsInPromQL) scope(q Query, end int64) workload.Scope { return q.panelScope(end) }

// Check wants the right number of series and, if Exact, the generator's values. The tries must be of one query.
func (p PanelsInPromQL) Check(fleet *workload.Fleet, tries ...Try) error {
	if err := p.PromQL.Check(fleet, tries...); err != nil || !p.Exact {
		return err
	}
	q := *cmp.Or(tries[0].JSON, tries[0].panel.like)
	if tries[0].panel.total {
		q.Interval = tries[0].Span
	}
	var ends []int64
	for _, t := range tries {
		ends = append(ends, t.steps()...)
	}
	slices.Sort(ends)
	answer, err := fleet.PromQLAnswer(q, slices.Compact(ends))
	if err != nil {
		return err
	}
	for _, t := range tries {
		if err := t.matchesInPromQL(q, answer); err != nil {
			return t.wrong(fmt.Errorf("%s: %w", t.PromQL, err))
		}
	}
	return nil
}

// steps returns the times at which PromQL evaluates a try.
func (t Try) steps() (times []int64) {
	if t.instant() {
		return []int64{t.scope.End}
	}
	for at := t.scope.Start; at <= t.scope.End; at += t.scope.Step {
		times = append(times, at)
	}
	return times
}

func (t Try) matchesInPromQL(q workload.Query, answer workload.Answer) error {
	matrix, err := t.series()
	if err != nil {
		return err
	}
	got, want := points{}, points{}
	for _, s := range matrix {
		attributes := map[string]string{}
		for _, key := range q.By {
			attributes[key] = string(s.Metric[model.LabelName(strings.ReplaceAll(key, ".", "_"))])
		}
		group := q.Group(attributes)
		for _, v := range s.Values {
			got[point{group, v.Timestamp}] = float64(v.Value)
		}
	}
	byTime := map[int64][]workload.Point{}
	for p := range answer {
		byTime[p.Time] = append(byTime[p.Time], p)
	}
	for _, at := range t.steps() {
		kept := byTime[at]
		if t.top {
			slices.SortFunc(kept, func(a, b workload.Point) int { return cmp.Compare(answer[b], answer[a]) })
			kept = kept[:min(len(kept), q.Limit)]
		}
		for _, p := range kept {
			want[point{p.Group, model.TimeFromUnix(at)}] = answer[p]
		}
	}
	if t.top {
		mergeTies(got, want)
	}
	return got.equal(want, tolerance)
}
