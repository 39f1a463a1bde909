package gitlab

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// maxFilters leaves room in a JSON query for that of the name.
const maxFilters = 99

// chart is a valid search.
type chart struct {
	named
	// start and end are both included.
	start, end schema.UnixMilli
	filters    []filter
	isHeatmap  bool
	// function joins the series that agree on the keys, which are as they were written.
	function, keys string
}

type filter struct {
	key, operator string
	// values has several only for eq, of which any may match.
	values []string
}

// ownParameters are those that are not filters in the older form.
var ownParameters = []string{"mname", "mtype", "mvisual", "period", "start_time", "end_time", "attrs", "groupby_fn", "groupby_attrs"}

var (
	// Neither keys nor values have their commas escaped, so the first operator ends the key.
	attrsForm      = regexp.MustCompile(`(?s)^(.+?),(eq|neq|re|nre),(.*)$`)
	olderForm      = regexp.MustCompile(`(?s)^(not|like|not_like)\[(.+)\]$`)
	olderOperators = map[string]string{"not": "neq", "like": "re", "not_like": "nre"}
)

func parseChart(parameters url.Values, now time.Time) (c *chart, err error) {
	c = &chart{keys: allKeys}
	if c.named, err = parseNamed(parameters); err != nil {
		return nil, err
	}
	if err = cmp.Or(c.parseRange(parameters, now), c.parseFilters(parameters)); err != nil {
		return nil, err
	}
	switch visual := parameters.Get("mvisual"); {
	case visual == "":
	case !strings.EqualFold(visual, "heatmap"):
		return nil, invalid("mvisual", "%.100q is not heatmap", visual)
	case c.kind != "" && !c.isHistogram():
		return nil, invalid("mvisual", "a heatmap needs a histogram, and mtype is %s", c.kind)
	default:
		// GitLab draws one heatmap, and sends the grouping of a control that it hides.
		c.isHeatmap, c.function, c.keys = true, string(eval.Sum), ""
		return c, nil
	}
	if c.function = cmp.Or(strings.ToLower(parameters.Get("groupby_fn")), defaultFunction(c.kind)); !slices.Contains(functions, c.function) {
		return nil, invalid("groupby_fn", "%.100q is not one of %v", c.function, functions)
	}
	if written, isGiven := parameters["groupby_attrs"]; isGiven {
		c.keys = strings.Join(written, ",")
	}
	return c, nil
}

func (c *chart) isHistogram() bool {
	return c.kind == schema.Histogram.String() || c.kind == schema.ExponentialHistogram.String()
}

func (c *chart) parseRange(parameters url.Values, now time.Time) (err error) {
	written := cmp.Or(parameters.Get("period"), "1h")
	period, err := model.ParseDuration(written)
	if err != nil || period <= 0 {
		return invalid("period", "%.100q is not a duration such as 15m, 24h or 7d", written)
	}
	if c.end, err = parseTime(parameters, "end_time", schema.UnixMilli(now.UnixMilli())); err != nil {
		return err
	}
	if c.start, err = parseTime(parameters, "start_time", max(c.end-schema.UnixMilli(time.Duration(period).Milliseconds()), 0)); err != nil {
		return err
	}
	if c.start > c.end {
		return invalid("start_time", "it is after the end")
	}
	return nil
}

func parseTime(parameters url.Values, name string, fallback schema.UnixMilli) (schema.UnixMilli, error) {
	written := parameters.Get(name)
	if written == "" {
		return fallback, nil
	}
	parsed, err := time.Parse(time.RFC3339, written)
	if at := schema.UnixMilli(parsed.UnixMilli()); err == nil && at >= 0 && at < schema.QueryLimit {
		return at, nil
	}
	return 0, invalid(name, "%.100q is not a time from 1970 to 2199 such as 2027-01-02T15:04:05.000Z", written)
}

func (c *chart) parseFilters(parameters url.Values) error {
	for _, written := range parameters["attrs"] {
		parts := attrsForm.FindStringSubmatch(written)
		if parts == nil {
			return invalid("attrs", "%.100q is not key,operator,value with an operator of eq, neq, re or nre", written)
		}
		if err := c.addFilter("attrs", parts[1], parts[2], parts[3]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if name == "" || slices.Contains(ownParameters, name) {
			continue
		}
		key, operator := name, "eq"
		if parts := olderForm.FindStringSubmatch(name); parts != nil {
			key, operator = parts[2], olderOperators[parts[1]]
		}
		for _, value := range parameters[name] {
			if err := c.addFilter(name, key, operator, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// addFilter takes several eq of one key as a choice, since no series could pass them all.
func (c *chart) addFilter(parameter, key, operator, value string) error {
	if at := slices.IndexFunc(c.filters, func(f filter) bool { return f.key == key && f.operator == "eq" }); at >= 0 && operator == "eq" {
		c.filters[at].values = append(c.filters[at].values, value)
		return nil
	}
	if len(c.filters) == maxFilters {
		return invalid(parameter, "with it there are more than %d filters", maxFilters)
	}
	if _, err := eval.NewMatcher(eval.Operator(operator), value); err != nil {
		return invalid(parameter, "%.300v", err)
	}
	c.filters = append(c.filters, filter{key, operator, []string{value}})
	return nil
}
