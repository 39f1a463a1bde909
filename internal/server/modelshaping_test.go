package server_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// shaping is what a query does to its results. Each part may be left out.
type shaping struct {
	calls []call
	// shift is in seconds.
	shift  int64
	having *condition
	// sortKey is an attribute, and sortFunction stands in for it.
	sortKey, sortFunction, order string
	limit                        int
	reduceTo                     string
}

type call struct {
	Name string    `json:"name"`
	Args []float64 `json:"args"`
}

type condition struct {
	Operator string `json:"operator"`
	Value    any    `json:"value"`
}

func (s shaping) isOrdered() bool { return s.order != "" || s.limit > 0 }

func (s shaping) fields() object {
	fields := object{"functions": s.calls, "having": s.having, "limit": s.limit, "reduceTo": s.reduceTo}
	if s.shift != 0 {
		fields["functions"] = append(slices.Clip(s.calls), call{"timeShift", []float64{float64(s.shift)}})
	}
	if s.order != "" {
		fields["sortBy"] = object{"key": s.sortKey, "function": s.sortFunction, "order": s.order}
	}
	return fields
}

func (q query) shape(lines []line) []line {
	for _, l := range lines {
		for _, c := range q.calls {
			c.apply(l.values)
		}
		maps.DeleteFunc(l.values, func(_ int64, value number) bool { return q.having != nil && !q.having.keeps(value.float) })
	}
	lines = slices.DeleteFunc(lines, func(l line) bool { return len(l.values) == 0 })
	if q.isOrdered() {
		slices.SortFunc(lines, func(a, b line) int {
			return cmp.Or(q.compare(a, b), strings.Compare(a.name, b.name), slices.Compare(q.listed(a), q.listed(b)))
		})
		lines = lines[:min(len(lines), cmp.Or(q.limit, len(lines)))]
	}
	for i := 0; q.reduceTo != "" && i < len(lines); i++ {
		lines[i].values = map[int64]number{slices.Max(slices.Collect(maps.Keys(lines[i].values))): reduce(q.reduceTo, lines[i])}
	}
	return lines
}

// listed returns a line's keys and values in the order of the reply.
func (q query) listed(l line) (texts []string) {
	keys := q.by
	if q.across == "" {
		keys = slices.Sorted(maps.Keys(l.labels))
	}
	for _, key := range keys {
		if l.labels[key] != "" {
			texts = append(texts, key, l.labels[key])
		}
	}
	return texts
}

func (s shaping) compare(a, b line) int {
	order := strings.Compare(a.labels[s.sortKey], b.labels[s.sortKey])
	if s.sortKey == "" {
		x, y := reduce(cmp.Or(s.sortFunction, "avg"), a), reduce(cmp.Or(s.sortFunction, "avg"), b)
		if order = x.compare(y); x.isNaN() || y.isNaN() {
			return order
		} else if math.Abs(x.float-y.float) < 1e-12 {
			return 0
		}
	}
	if s.order != "asc" {
		return -order
	}
	return order
}

func reduce(function string, l line) number {
	var readings []reading
	for _, at := range slices.Sorted(maps.Keys(l.values)) {
		if !l.values[at].isNaN() {
			readings = append(readings, reading{value: l.values[at], weight: 1})
		}
	}
	if value, found := apply(function, readings); found {
		return value
	}
	return number{float: math.NaN()}
}

func (c condition) keeps(value float64) bool {
	if list, isList := c.Value.([]float64); isList {
		return slices.Contains(list, value) == (c.Operator == "IN")
	}
	limit := c.Value.(float64)
	return map[string]bool{"=": value == limit, "!=": value != limit, ">": value > limit, ">=": value >= limit, "<": value < limit, "<=": value <= limit}[c.Operator]
}

func (c call) apply(values map[int64]number) {
	var times []int64
	var finite []float64
	for _, at := range slices.Sorted(maps.Keys(values)) {
		v := values[at].float
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			times, finite = append(times, at), append(finite, v)
		}
		switch {
		case c.Name == "cutOffMin" && v < c.Args[0], c.Name == "cutOffMax" && v > c.Args[0]:
			delete(values, at)
		case c.Name == "clampMin" && v < c.Args[0], c.Name == "clampMax" && v > c.Args[0]:
			values[at] = numberOf(c.Args[0])
		case c.Name == "absolute":
			values[at] = numberOf(math.Abs(v))
		case c.Name == "log2":
			values[at] = numberOf(math.Log2(v))
		case c.Name == "log10":
			values[at] = numberOf(math.Log10(v))
		}
	}
	n := int(c.Name[len(c.Name)-1] - '0')
	for i, at := range times {
		switch {
		case c.Name == "cumSum" && i > 0:
			values[at] = numberOf(values[times[i-1]].float + finite[i])
		case strings.HasPrefix(c.Name, "ewma") && i > 0:
			alpha := append(slices.Clip(c.Args), 2/float64(n+1))[0]
			values[at] = numberOf(alpha*finite[i] + (1-alpha)*values[times[i-1]].float)
		case strings.HasPrefix(c.Name, "median") && i >= n/2 && i < len(times)-n/2:
			values[at] = numberOf(slices.Sorted(slices.Values(finite[i-n/2 : i+n/2+1]))[n/2])
		}
	}
}

var formulas = map[string]func(a, b float64) float64{
	"A/B*100":            func(a, b float64) float64 { return a / b * 100 },
	"-(B - 2*A) + A % 7": func(a, b float64) float64 { return -(b - 2*a) + math.Mod(a, 7) },
	"sqrt(A) + ln(B)":    func(a, b float64) float64 { return math.Sqrt(a) + math.Log(b) },
	"max(A,pow(B, .5))":  func(a, b float64) float64 { return math.Max(a, math.Sqrt(b)) },
}

// formula takes an operand that is grouped by some of the query's keys.
func (o oracle) formula(q query, left []line) (lines []line) {
	isZeroIfMissing := func(q query) bool { return q.function == "increase" && q.across == "sum" }
	join := func(a, b line, labels map[string]string) {
		joined := line{q.formula, labels, map[int64]number{}}
		for _, at := range slices.Concat(slices.Collect(maps.Keys(a.values)), slices.Collect(maps.Keys(b.values))) {
			x, hasX := a.values[at]
			y, hasY := b.values[at]
			if value := formulas[q.formula](x.float, y.float); (hasX || isZeroIfMissing(q)) && (hasY || isZeroIfMissing(*q.operand)) && value-value == 0 {
				joined.values[at] = numberOf(value)
			}
		}
		if len(joined.values) > 0 {
			lines = append(lines, joined)
		}
	}
	right, used := o.answer(*q.operand), map[int]bool{}
	for _, a := range left {
		at := slices.IndexFunc(right, func(b line) bool {
			return !slices.ContainsFunc(q.operand.by, func(key string) bool { return a.labels[key] != b.labels[key] })
		})
		join(a, append([]line{{}}, right...)[at+1], a.labels)
		used[at] = true
	}
	for at, b := range right {
		if !used[at] {
			join(line{}, b, b.labels)
		}
	}
	return lines
}

// languageQueries returns some for each part of the language that goes beyond a function and a grouping.
func (d dice) languageQueries(points []point) (queries []query) {
	of := func(names, function, across string) query {
		matching := slices.DeleteFunc(slices.Clone(points), func(p point) bool { return !filter{nameKey, "re", names}.accepts(p.name) })
		q := d.query(function, across, pick(d, matching...))
		q.filters = []filter{{nameKey, "re", names}}
		return q
	}
	const plain, histograms, integers = "[gcu].*", "p[he]", "c|h|e|s|p[he]"
	percentile := func() string { return pick(d, "p50", "p75", "p90", "p95", "p99", "p99.9", "p100") }
	same := percentile()
	for _, pair := range [][2]string{{percentile(), ""}, {same, same}, {percentile(), pick(d, "max", "avg", "p25")}, {"rate", percentile()}, {"max", percentile()}} {
		queries = append(queries, of(plain, pair[0], pair[1]), of(histograms, pair[0], pair[1]))
	}
	for _, pair := range [][2]string{{"count_distinct", ""}, {"count_distinct", "count_distinct"}, {"count_distinct", "sum"}, {"last", "count_distinct"}} {
		queries = append(queries, of(".+", pair[0], pair[1]))
	}
	queries = append(queries, of(histograms, "heatmap", ""), of(histograms, "heatmap", "sum"))
	for range 6 {
		q := of(".+", pick(d, "last", "increase"), pick(d, "", "sum"))
		q.filters, q.trees = q.filters[:d.IntN(2)], []tree{d.tree(3), d.tree(1)}[:1+d.IntN(2)]
		queries = append(queries, q)
	}
	for range 10 {
		q := pick(d, of(integers, pick(d, "increase", "count"), pick(d, "", "sum", "max")), of("g|gnan|u", pick(d, "last", "min"), pick(d, "", "max")))
		q.shaping = d.shaping()
		q.start, q.end = q.start+q.shift, q.end+q.shift
		queries = append(queries, q)
	}
	for _, text := range slices.Sorted(maps.Keys(formulas)) {
		q := of("c", pick(d, "increase", "increase", "last"), "sum")
		operand := q
		q.by, q.trees = []string{"zone", "k"}, []tree{d.tree(0)}[:d.IntN(2)]
		operand.function, operand.by, operand.shift = pick(d, "increase", "max"), q.by[:d.IntN(3)], pick(d, 0, 0, q.step)
		q.formula, q.operand = text, &operand
		queries = append(queries, q)
	}
	return queries
}

func (d dice) shaping() (s shaping) {
	for range d.IntN(3) {
		s.calls = append(s.calls, pick(d, call{"cutOffMin", []float64{3.3}}, call{"cutOffMax", []float64{30.3}}, call{"clampMin", []float64{5}}, call{"clampMax", []float64{20.5}},
			call{Name: "absolute"}, call{Name: pick(d, "log2", "log10")}, call{Name: "cumSum"}, call{Name: pick(d, "ewma3", "ewma5", "ewma7")},
			call{"ewma3", []float64{0.1}}, call{Name: pick(d, "median3", "median5", "median7")}))
	}
	s.having = pick(d, nil, &condition{pick(d, ">", ">=", "<", "<="), 7.7})
	if s.calls == nil {
		s.having = pick(d, s.having, &condition{pick(d, "=", "!=", ">=", "<="), 0.0}, &condition{pick(d, "IN", "NOT_IN"), []float64{0, 1, 2}})
	}
	if d.oneIn(2) {
		s.order, s.sortFunction = pick(d, "asc", "desc"), pick(d, "", "max", "last", "sum", "min")
		if d.oneIn(3) {
			s.sortKey, s.sortFunction = pick(d, "zone", "k"), ""
		}
	}
	s.shift, s.limit, s.reduceTo = pick[int64](d, 0, 0, 7, 3600), pick(d, 0, 1, 3), pick(d, "", "", "", "last", "sum", "avg", "min", "max")
	return s
}
