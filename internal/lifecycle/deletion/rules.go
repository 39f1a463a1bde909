package deletion

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// rebuildMargin is how long raw points must yet be kept, for a delete to count on them.
const rebuildMargin schema.UnixMilli = 10 * 60 * 1000

// test is what some selectors take.
type test struct {
	named map[schema.MetricID]bool
	takes func(*index.Series) (bool, error)
}

func (t test) of(s *index.Series) (bool, error) {
	if !t.named[s.Metric.ID] {
		return false, nil
	}
	return t.takes(s)
}

// ruled is what a target takes of the aggregate that one rule makes of one metric.
type ruled struct {
	*aggregation.Timed
	metric *aggregation.Metric
	// exact has the selectors that name only labels which the rule keeps. widened has the others, without
	// their matchers on labels that it drops, of which dropped is one.
	exact, widened test
	dropped        string
	// whole are the aggregate's series that go, fed those that a chosen raw series is a part of, and doubtful those that one may be.
	whole, fed, doubtful []schema.SeriesID
}

// rulesOf returns, for each of some metrics, the rules that took its points in a target's time or after it.
func (d *Deleter) rulesOf(t *Target, named, among []*index.Metric) (map[schema.MetricID][]*ruled, error) {
	selectors, err := parser.NewParser(parser.Options{}).ParseMetricSelectors(t.Match)
	tests := map[string]test{}
	testOf := func(match []string) test {
		key := strings.Join(match, " or ")
		if _, known := tests[key]; !known && err == nil && (len(match) > 0 || len(t.Match) == 0) {
			one, narrowed := test{named: map[schema.MetricID]bool{}}, *t
			narrowed.Match = match
			var metrics []*index.Metric
			metrics, one.takes, err = d.selectAmong(&narrowed, among)
			for _, m := range metrics {
				one.named[m.ID] = true
			}
			tests[key] = one
		}
		return tests[key]
	}
	all := map[schema.MetricID][]*ruled{}
	for _, m := range named {
		known := d.Aggregator.Keeper.Metric(t.Project, m.ID)
		if known == nil {
			continue
		}
		for _, rule := range known.Rules() {
			// A later rule may have taken the point that follows one of that time.
			if from, _ := t.span(); rule.Through < from {
				continue
			}
			r := &ruled{Timed: rule, metric: known}
			exact, widened := r.divide(t.Match, selectors)
			if r.exact = testOf(exact); widened != nil {
				r.widened = testOf(widened)
			}
			all[m.ID] = append(all[m.ID], r)
		}
	}
	return all, err
}

// divide takes selectors both as they were written and parsed.
func (r *ruled) divide(texts []string, selectors [][]*labels.Matcher) (exact, widened []string) {
	for i, matchers := range selectors {
		kept := []string{model.MetricNameLabel + `!=""`}
		for _, m := range matchers {
			if r.Drops(m.Name) {
				r.dropped = m.Name
			} else {
				kept = append(kept, m.String())
			}
		}
		if len(kept) > len(matchers) {
			exact = append(exact, texts[i])
		} else {
			widened = append(widened, "{"+strings.Join(kept, ",")+"}")
		}
	}
	return exact, widened
}

func setsOf(s *index.Series) (resource, own schema.Set) {
	return index.SetOf(s.Resource.Labels[index.AsSent]), index.SetOf(s.Own.Labels[index.AsSent])
}

// feed takes a raw series that is chosen.
func (r *ruled) feed(s *index.Series) {
	if !r.widened.named[s.Metric.ID] {
		return
	}
	if resource, own := setsOf(s); r.Passes(selection.AttributesOf(resource, own)) {
		r.fed = append(r.fed, schema.SeriesID{Metric: s.Metric.ID, Resource: r.Reduce(nil, resource).ID(), Attributes: r.Reduce(nil, own).ID()})
	}
}

// judge takes a series of the metric's aggregates, which may be another rule's.
func (r *ruled) judge(id schema.SeriesID, s *index.Series) error {
	attributes := selection.AttributesOf(setsOf(s))
	for key := range attributes {
		if r.Drops(key) {
			return nil
		}
	}
	if !slices.ContainsFunc(r.Keys(), r.Drops) && !r.Passes(attributes) {
		return nil
	}
	taken, err := r.exact.of(s)
	if taken {
		r.whole = append(r.whole, id)
	} else if err == nil {
		if taken, err = r.widened.of(s); taken {
			r.doubtful = append(r.doubtful, id)
		}
	}
	return err
}

// ends returns those of the rule's intervals that some time touches.
func (r *ruled) ends(from, to schema.UnixMilli) (span, bool) {
	first, last := max(from, r.After+1), min(to, r.Through)
	return span{max(r.End(first), -schema.QueryLimit), min(r.End(last), schema.QueryLimit-1)}, first <= last
}

// chooseAggregates follows the choice of raw series. It refuses a delete that would need raw points which are gone.
func (d *Deleter) chooseAggregates(ctx context.Context, t *tombstone, c *choice, mayRefuse bool) error {
	if len(c.rules) == 0 {
		return nil
	}
	var metrics []*aggregation.Metric
	var named []*index.Metric
	for _, rules := range c.rules {
		metrics, named = append(metrics, rules[0].metric), append(named, rules[0].metric.Metric)
	}
	from, to := t.span()
	// Once the tombstone is saved and its first try is over, no earlier point of its time is added up.
	if mayRefuse {
		if err := d.Aggregator.Sync(ctx, metrics, aggregation.LastEnd(metrics, to)); err != nil {
			return err
		}
		if err := d.Ingester.Settle(ctx, t.Project); err != nil {
			return err
		}
	}
	err := d.eachSeries(ctx, t.listing(0, span{from, aggregation.LastEnd(metrics, to)}), []schema.Side{schema.Sums}, named, func(id schema.SeriesID, s *index.Series) error {
		for _, r := range c.rules[id.Metric] {
			if err := r.judge(id, s); err != nil && mayRefuse {
				return fmt.Errorf("%w: %w", ErrRefused, err)
			}
		}
		return nil
	})
	if err != nil || !mayRefuse {
		return err
	}
	var refusal error
	var possible schema.UnixMilli
	err = d.eachOnlyAggregated(ctx, t, c, func(r *ruled) []schema.SeriesID { return r.doubtful }, func(_ schema.SeriesID, r *ruled, through schema.UnixMilli) {
		if through > possible {
			const suggested = 2 * rebuildMargin
			possible, refusal = through, fmt.Errorf("%w: an aggregation rule sums %.200q away in %.200q, and the raw points from which the sums could be "+
				"made anew are not kept until %s: start after that, leave the metric out, or select its series by labels that the rule keeps",
				ErrRefused, r.dropped, r.metric.Name, r.End(through+suggested).Nano().RFC3339())
		}
	})
	if err != nil {
		return err
	}
	return refusal
}

// eachOnlyAggregated visits those of some of the aggregates' series that reads show, in the target's time, up to some time
// where they cannot be made anew.
func (d *Deleter) eachOnlyAggregated(ctx context.Context, t *tombstone, c *choice, of func(*ruled) []schema.SeriesID, visit func(schema.SeriesID, *ruled, schema.UnixMilli)) error {
	type found struct {
		*ruled
		through schema.UnixMilli
	}
	from, to := t.span()
	asked, limits := map[span]map[schema.SeriesID]found{}, map[bool]schema.UnixMilli{}
	for _, rules := range c.rules {
		for _, r := range rules {
			if _, known := limits[r.Discard]; !known {
				limits[r.Discard] = d.Aggregator.RebuildsFrom(t.Project, r.Timed)
			}
		}
	}
	horizons := d.Horizons(t.Project, time.Now())
	for _, rules := range c.rules {
		for _, r := range rules {
			through := limits[r.Discard] + rebuildMargin
			ends, has := r.ends(max(from, horizons.Earliest()), min(to, through))
			if !has || limits[r.Discard] <= horizons.Earliest() {
				continue
			}
			for _, id := range of(r) {
				if asked[ends] == nil {
					asked[ends] = map[schema.SeriesID]found{}
				}
				asked[ends][id] = found{r, through}
			}
		}
	}
	for ends, wanted := range asked {
		var ids, key keyColumns
		for id := range wanted {
			ids.append(id)
		}
		const inPoints = " WHERE $ofSeries AND $inHours AND arrayExists(t -> t + $hourStart $inRange, times) UNION ALL "
		sql := fmt.Sprintf("SELECT DISTINCT $key FROM (SELECT $key FROM points%sSELECT $key FROM distributions%[1]s"+
			"SELECT $key FROM rollups WHERE $ofSeries AND $inDays AND day < %d)", inPoints, horizons.Points.Hour().Day())
		err := d.scopeOf(t.listing(0, ends), ids.block("asked")).on(schema.Sums).each(ctx, sql, func(i int) error {
			f := wanted[key.row(i)]
			visit(key.row(i), f.ruled, f.through)
			return nil
		}, key.results()...)
		if err != nil {
			return err
		}
	}
	return nil
}
