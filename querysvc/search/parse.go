package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Limits on a request.
const (
	MaxBodyBytes = 1 << 20
	maxQueries   = 32
	// maxKeys applies to the filters of a query, and to its groupBy.
	maxKeys    = 100
	maxWindows = 100_000
	// maxFilterBytes counts the values of all filters, once variables are filled in.
	maxFilterBytes = 128 << 10
)

const (
	defaultRange = time.Hour
	// A default step gives at most defaultWindows points. None is under a
	// minute, which is how often OpenTelemetry's SDKs export.
	defaultWindows = 300
)

var defaultSteps = []time.Duration{
	time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// Parse reads a request's body. Its errors name the field at fault.
func Parse(project schema.Project, raw []byte, now time.Time) (*Context, error) {
	b, err := readBody(raw)
	if err != nil {
		return nil, err
	}
	c := &Context{Project: project}
	if c.End, err = parseTime("end", b.End, schema.UnixMilli((now.Unix()+1)*1000)); err != nil {
		return nil, err
	}
	if c.Start, err = parseTime("start", b.Start, c.End-schema.UnixMilli(defaultRange.Milliseconds())); err != nil {
		return nil, err
	}
	if c.Start > c.End {
		return nil, fieldError("start", "it is after the end")
	}
	if c.Step, err = parseDuration("step", b.Step); err != nil {
		return nil, err
	}
	queries, err := parseQueries(b)
	if err != nil {
		return nil, err
	}
	c.Step = cmp.Or(c.Step, shortestInterval(queries), stepFor(time.Duration(c.End-c.Start)*time.Millisecond))
	for _, q := range queries {
		q.Grid = eval.NewGrid(c.Start, c.End, c.Step.Milliseconds(), cmp.Or(q.interval, c.Step).Milliseconds())
		if q.Grid.Windows > maxWindows {
			return nil, fieldError("step", "%v gives %d points for each series, over the limit of %d: use a longer step or a shorter range",
				c.Step, q.Grid.Windows, maxWindows)
		}
		c.Queries = append(c.Queries, q.Query)
	}
	return c, nil
}

// parsedQuery waits for the step, which may depend on the other queries.
type parsedQuery struct {
	Query
	interval time.Duration
}

func parseQueries(b *body) (queries []parsedQuery, err error) {
	prefix, holder := "", b.queriesBody
	if b.QueryContext != nil {
		if b.Queries != nil {
			return nil, fieldError("queries", "give the queries here or in queryContext, not in both")
		}
		prefix, holder = "queryContext.", *b.QueryContext
	}
	names := slices.Sorted(maps.Keys(holder.Queries))
	if len(names) == 0 || len(names) > maxQueries {
		return nil, fieldError(prefix+"queries", `it needs 1 to %d queries, as in {"A":{"filters":[...]}}`, maxQueries)
	}
	shown := strings.TrimSpace(cmp.Or(holder.Expression, b.Expression))
	if shown != "" && !slices.Contains(names, shown) {
		return nil, fieldError(prefix+"expression", "%.100q is not the name of a query, which are %.100q; formulas are not supported", shown, names)
	}
	values := &filterValues{variables: b.Variables}
	for _, name := range names {
		path := fmt.Sprintf("%squeries.%.100s", prefix, name)
		var written queryBody
		if err := decode(holder.Queries[name], path, &written); err != nil {
			return nil, err
		}
		q, err := parseQuery(path, &written, values)
		if err != nil {
			return nil, err
		}
		if q.Name = name; shown == "" || shown == name {
			queries = append(queries, q)
		}
	}
	return queries, nil
}

func parseQuery(path string, written *queryBody, values *filterValues) (q parsedQuery, err error) {
	if _, err := oneOf(path+".type", cmp.Or(written.Type, "metrics"), []string{"metrics"}); err != nil {
		return q, err
	}
	if q.Filters, err = parseFilters(path+".filters", written, values); err != nil {
		return q, err
	}
	if function := written.Aggregation.Function; function != "" {
		if q.Function, err = oneOf(path+".aggregation.function", function, eval.OverTime); err != nil {
			return q, err
		}
	}
	if q.interval, err = parseDuration(path+".aggregation.interval", written.Aggregation.Interval); err != nil {
		return q, err
	}
	if q.Per, err = parseDuration(path+".aggregation.per", written.Aggregation.Per); err != nil {
		return q, err
	}
	q.Per = cmp.Or(q.Per, q.interval, time.Second)
	if by := written.GroupBy; len(by.Attribute) > maxKeys {
		return q, fieldError(path+".groupBy.attribute", "it has %d keys, over the limit of %d", len(by.Attribute), maxKeys)
	} else if len(by.Attribute) > 0 || by.Function != "" {
		q.GroupBy = &GroupBy{}
		for _, key := range by.Attribute {
			// Results are always apart by metric.
			if key != NameKey && !slices.Contains(q.GroupBy.Keys, key) {
				q.GroupBy.Keys = append(q.GroupBy.Keys, key)
			}
		}
		q.GroupBy.Function, err = oneOf(path+".groupBy.function", cmp.Or(by.Function, string(eval.Sum)), eval.AcrossSeries)
	}
	return q, err
}

func parseFilters(path string, written *queryBody, values *filterValues) (filters []Filter, err error) {
	if len(written.Filters) == 0 || len(written.Filters) > maxKeys {
		return nil, fieldError(path, `it needs 1 to %d filters, such as {"key":"__name__","operator":"eq","value":"jobs.done"}`, maxKeys)
	}
	for i, filter := range written.Filters {
		path := fmt.Sprintf("%s[%d]", path, i)
		if filter.Key == "" {
			return nil, fieldError(path+".key", "it is missing")
		}
		operator, err := oneOf(path+".operator", filter.Operator, eval.Operators)
		if err != nil {
			return nil, err
		}
		value, err := values.read(path+".value", filter.Value)
		if err != nil {
			return nil, err
		}
		matcher, err := eval.NewMatcher(operator, value)
		if err != nil {
			return nil, fieldError(path+".value", "%.300v", err)
		}
		filters = append(filters, Filter{Key: filter.Key, Matcher: matcher})
	}
	return filters, nil
}

func shortestInterval(queries []parsedQuery) (shortest time.Duration) {
	for _, q := range queries {
		if q.interval > 0 && (shortest == 0 || q.interval < shortest) {
			shortest = q.interval
		}
	}
	return shortest
}

func stepFor(length time.Duration) (step time.Duration) {
	for _, step = range defaultSteps {
		if length <= step*defaultWindows {
			break
		}
	}
	return step
}
