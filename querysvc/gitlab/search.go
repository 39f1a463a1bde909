package gitlab

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Searcher turns searches of one project into JSON queries. Each of its functions takes a turn of its own.
type Searcher struct {
	// Ask lends the answer to the body of a JSON query.
	Ask func(ctx context.Context, body []byte, use func(*answer.Answer)) error
	// Open lends the project.
	Open func(ctx context.Context, use func(context.Context, *Store) error) error
	// IsAggregated reports whether a metric of some name has had raw points.
	IsAggregated func(name string) bool
}

type object = map[string]any

// Search lends the lines or the heatmap of a chart.
func (s Searcher) Search(ctx context.Context, parameters url.Values, now time.Time, use func(answer.Results)) error {
	c, err := parseChart(parameters, now)
	if err != nil {
		return err
	}
	keys, err := s.groupKeys(ctx, c)
	if err != nil {
		return err
	}
	var byRule aggregated
	if s.IsAggregated(c.name) {
		err = s.Open(ctx, func(ctx context.Context, store *Store) (err error) {
			byRule, err = store.aggregatedOf(ctx, c, keys)
			return err
		})
		if err != nil {
			return err
		}
	}
	step, err := s.step(ctx, c, keys, byRule)
	if err != nil {
		return err
	}
	query := object{"exemplars": !c.isHeatmap && byRule.every == 0, "aggregation": object{"function": c.overTime()}}
	if keys != nil {
		query["groupBy"] = object{"attribute": keys, "function": c.function}
	}
	return s.run(ctx, c, c.start, step, map[string]object{"chart": query}, func(all []answer.Results) { use(all[0]) })
}

// overTime is empty where each metric should use the function that suits it.
func (c *chart) overTime() eval.Function {
	switch across := eval.Function(c.function); {
	case c.isHeatmap:
		return eval.Heatmap
	case !c.isHistogram() && c.kind != schema.Summary.String():
		return ""
	case across.IsPercentile():
		return across
	}
	return eval.Avg
}

// groupKeys returns nil if each series is a line as it is.
func (s Searcher) groupKeys(ctx context.Context, c *chart) (keys []string, err error) {
	// The other functions give the value of a series that is alone.
	countsSeries := c.function == string(eval.Count)
	if c.keys == allKeys && !countsSeries {
		return nil, nil
	}
	var known []string
	if c.keys == allKeys || strings.Contains(c.keys, ",") {
		err = s.Open(ctx, func(ctx context.Context, store *Store) (err error) {
			// The first interval is read whole.
			known, err = store.keys(ctx, c.named, c.start-schema.UnixMilli(max(c.resolution(), slowMinutes*time.Minute).Milliseconds()))
			return err
		})
	}
	if keys = splitKeys(c.keys, known); slices.Contains(keys, allKeys) {
		keys = union(known)
	}
	// GitLab's page spells out every key.
	if !countsSeries && len(known) > 0 && len(union(keys, known)) == len(keys) {
		return nil, err
	}
	return keys, err
}

// run gives some queries the chart's filters, and lends their results by name.
func (s Searcher) run(ctx context.Context, c *chart, start schema.UnixMilli, step time.Duration, queries map[string]object, use func([]answer.Results)) error {
	filters, variables := []object{}, object{}
	// A value that is written in place could be taken for a reference to a variable.
	add := func(key, operator string, value any) {
		name := fmt.Sprint("v", len(filters))
		filters, variables[name] = append(filters, object{"key": key, "operator": operator, "value": "{{." + name + "}}"}), value
	}
	add(search.NameKey, "eq", c.name)
	for _, f := range c.filters {
		if len(f.values) > 1 {
			add(f.key, "in", f.values)
		} else {
			add(f.key, f.operator, f.values[0])
		}
	}
	for _, query := range queries {
		query["filters"] = filters
	}
	// A JSON query leaves out its start.
	body := object{"queries": queries, "variables": variables, "start": seconds(max(start-1, 0)), "end": seconds(c.end), "step": step.Seconds()}
	return s.Ask(ctx, jsonout.Marshal(body), func(a *answer.Answer) {
		for i := range a.Queries {
			// The name also finds metrics of other types, and those that Prometheus calls so. A heatmap without rows has nothing to draw.
			a.Queries[i].All = slices.DeleteFunc(a.Queries[i].All, func(r execute.Result) bool {
				return !c.is(r.Name, r.Type) || r.Bins != nil && len(r.Bins.Edges) == 0
			})
		}
		use(a.Queries)
	})
}

func seconds(t schema.UnixMilli) float64 { return float64(t) / 1000 }
