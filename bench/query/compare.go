package query

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/prometheus/common/model"
)

// scopeLabel is on Gaugehouse's series, and by default not on Prometheus's.
const scopeLabel = "otel_scope_name"

// Repeat asks another system what a try in PromQL asked.
func (t Try) Repeat(ctx context.Context, api PromQL) (Try, error) { return t.ask(ctx, api, t.scope) }

// Equals compares a try in PromQL with Prometheus's, on the labels that both answers have.
func (t Try) Equals(reference Try) error {
	if err := t.compare(reference); err != nil {
		return t.wrong(fmt.Errorf("%s: against Prometheus: %w", t.PromQL, err))
	}
	return nil
}

func (t Try) compare(reference Try) error {
	ours, err := t.series()
	if err != nil {
		return err
	}
	theirs, err := reference.series()
	if err != nil {
		return err
	}
	if t.lookup == labelsLookup {
		ours = slices.DeleteFunc(ours, func(s *model.SampleStream) bool { return s.Metric[foundLabel] == scopeLabel })
	}
	got, want, err := onSharedLabels(ours, theirs)
	if err != nil {
		return err
	}
	if t.top {
		mergeTies(got, want)
	}
	if err := got.equal(want, tolerance); err != nil || !t.sorted {
		return err
	}
	for i, s := range ours {
		if g, w := float64(s.Values[0].Value), float64(theirs[i].Values[0].Value); !near(g, w) {
			return fmt.Errorf("the value in place %d is %v, want %v", i+1, g, w)
		}
	}
	return nil
}

type point struct {
	labels string
	time   model.Time
}

func (p point) String() string { return fmt.Sprintf("%s at %v", p.labels, p.time) }

type points map[point]float64

func onSharedLabels(ours, theirs model.Matrix) (got, want points, err error) {
	shared, theirNames := labelNames(ours), labelNames(theirs)
	maps.DeleteFunc(shared, func(name model.LabelName, _ bool) bool { return !theirNames[name] })
	if got, err = pointsOf(ours, shared); err != nil {
		return nil, nil, err
	}
	want, err = pointsOf(theirs, shared)
	return got, want, err
}

func labelNames(matrix model.Matrix) map[model.LabelName]bool {
	names := map[model.LabelName]bool{}
	for _, s := range matrix {
		for name := range s.Metric {
			names[name] = true
		}
	}
	return names
}

func pointsOf(matrix model.Matrix, keep map[model.LabelName]bool) (points, error) {
	all := points{}
	for _, s := range matrix {
		maps.DeleteFunc(s.Metric, func(name model.LabelName, _ model.LabelValue) bool { return !keep[name] })
		labels := s.Metric.String()
		for _, v := range s.Values {
			p := point{labels, v.Timestamp}
			if _, seen := all[p]; seen {
				return nil, fmt.Errorf("%v is given twice", p)
			}
			all[p] = float64(v.Value)
		}
	}
	return all, nil
}

// mergeTies numbers, in place of their labels, the points that only one side has
// in the last place of a step: topk may keep any of the series that tie there.
func mergeTies(got, want points) {
	last := map[model.Time]float64{}
	for p, v := range want {
		if least, found := last[p.time]; !found || v < least {
			last[p.time] = v
		}
	}
	merge := func(side, other points) points {
		tied, counts := points{}, map[model.Time]int{}
		for p, v := range side {
			if _, shared := other[p]; !shared && near(v, last[p.time]) {
				counts[p.time]++
				tied[point{fmt.Sprintf("tie %d for the last place", counts[p.time]), p.time}] = v
				delete(side, p)
			}
		}
		return tied
	}
	gotTied, wantTied := merge(got, want), merge(want, got)
	maps.Copy(got, gotTied)
	maps.Copy(want, wantTied)
}

func (got points) equal(want points, tolerance float64) error {
	for p, w := range want {
		if g, found := got[p]; !found {
			return fmt.Errorf("%v is missing, want %v", p, w)
		} else if !within(g, w, tolerance) {
			return fmt.Errorf("%v is %v, want %v", p, g, w)
		}
	}
	for p, g := range got {
		if _, found := want[p]; !found {
			return fmt.Errorf("%v is %v, want no point", p, g)
		}
	}
	return nil
}

func near(got, want float64) bool { return within(got, want, tolerance) }

// within allows a relative error. NaN is near NaN, and an infinity only itself.
func within(got, want, tolerance float64) bool {
	return got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got/want-1) <= tolerance
}
