package aggregation

import (
	"errors"
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Path is what a query reads beside the points that had no rule.
type Path uint8

// The paths.
const (
	// Plain reads nothing else.
	Plain Path = iota
	// Aggregate gives the answer that the raw points would.
	Aggregate
	// Raw reads staging and the lake.
	Raw
	// AsSeries takes the aggregate's series for the raw ones, which are not kept.
	AsSeries
)

// ErrDiscarded marks a query that only raw points could answer, where a rule keeps none.
var ErrDiscarded = errors.New("the raw points are not kept")

// AsSeriesWarning is what a reply says of that path.
const AsSeriesWarning = "an aggregation rule discards the raw points, so this is computed on the aggregate's own series, which have one point in each interval"

// predecessorSlack is how long after a rule's end a series may still rise over a raw point.
const predecessorSlack = 5 * 60 * 1000

// Question is what a query asks of some metrics that have had raw points.
type Question struct {
	Metrics []*Metric
	// Keys are the attributes that it filters or groups by.
	Keys []string
	// fixed has the values, none empty, that its filters require of some of those.
	fixed selection.Attributes
	// TakesRises says that it asks what a gauge rose by, which only its raw points can tell.
	TakesRises bool
	// Suits reports whether its functions and windows give the same on a rule's aggregate as on the raw points.
	Suits func(*Rule) bool
	// Adds reports whether that also holds for a window in which the rule begins, with the earlier points added.
	Adds func(*Rule) bool
	// RawFrom is where the retention of points begins.
	RawFrom schema.UnixMilli
}

// Stretch is some of a query's windows that take one path.
type Stretch struct {
	// Grid has them, and Place is that of the first among all.
	eval.Grid
	Place int
	Path  Path
	// Rules are those that took points in them.
	Rules []*Timed
	// Overlaps says that a series may be both in the aggregate and in the main store in one window, and must not count twice.
	Overlaps bool
	// HasRaw says that the raw points could answer too.
	HasRaw bool
	// LacksRaw says that the raw points it needs have expired in part.
	LacksRaw bool
}

// Stretches divides a query's windows among paths, as few as will do.
func (q *Question) Stretches(grid eval.Grid) (all []Stretch, err error) {
	rules := q.rulesIn(grid)
	if !slices.ContainsFunc(rules, func(r *Timed) bool { return r.isNear(grid.From(), grid.To()) }) {
		whole, err := q.Whole(grid)
		return []Stretch{whole}, err
	}
	for window := range grid.Windows {
		one := grid
		one.First, one.Windows = grid.Time(window), 1
		next, err := q.judge(one, rules)
		if err != nil {
			return nil, err
		}
		if next.Place = window; len(all) == 0 || !all[len(all)-1].takeIn(next) {
			all = append(all, next)
		}
	}
	return all, nil
}

// takeIn reports false if the next window needs a path of its own. An aggregate has nothing where there was no rule.
func (s *Stretch) takeIn(next Stretch) bool {
	isEither := func(a, b Path) bool { return a == Plain && (b == Aggregate || b == AsSeries) }
	if s.Overlaps != next.Overlaps || s.Path != next.Path && !isEither(s.Path, next.Path) && !isEither(next.Path, s.Path) {
		return false
	}
	s.Windows, s.Path, s.HasRaw, s.LacksRaw = s.Windows+1, max(s.Path, next.Path), s.HasRaw && next.HasRaw, s.LacksRaw || next.LacksRaw
	for _, r := range next.Rules {
		if !slices.Contains(s.Rules, r) {
			s.Rules = append(s.Rules, r)
		}
	}
	return true
}

// Whole chooses one path for all of a query's windows.
func (q *Question) Whole(grid eval.Grid) (Stretch, error) { return q.judge(grid, q.rulesIn(grid)) }

func (q *Question) rulesIn(grid eval.Grid) (rules []*Timed) {
	for _, m := range q.Metrics {
		for _, r := range m.Rules() {
			if r.touches(grid) && !r.Refuses(q.fixed) {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// Fix notes that the query takes only the series with some value of a key.
func (q *Question) Fix(key, value string) {
	if _, isDerived := derived[key]; value != "" && !isDerived {
		if q.fixed == nil {
			q.fixed = selection.Attributes{}
		}
		q.fixed[selection.Key(key)] = value
	}
}

func (r *Timed) touches(grid eval.Grid) bool {
	return r.After < grid.To() && grid.From() < r.Through+max(predecessorSlack, r.Millis())
}

// isNear reports whether the time (from, to] has points of both sides of a rule's beginning or end.
func (r *Timed) isNear(from, to schema.UnixMilli) bool {
	return r.beginsNear(from) || r.endsNear(to)
}

func (r *Timed) beginsNear(from schema.UnixMilli) bool {
	return r.After != Always && from < r.End(r.After+1)
}

func (r *Timed) endsNear(to schema.UnixMilli) bool { return to > r.Through-r.Millis() }

func (q *Question) judge(grid eval.Grid, among []*Timed) (Stretch, error) {
	s := Stretch{Grid: grid}
	var lacking error
	suits, isSeamless, isKept := true, true, true
	for _, r := range among {
		if !r.touches(grid) {
			continue
		}
		s.Rules, isKept = append(s.Rules, r), isKept && !r.Discard
		if at := slices.IndexFunc(q.Keys, r.Drops); at >= 0 {
			lacking = fmt.Errorf("%w: an aggregation rule sums %.200q away, and has discard_raw", ErrDiscarded, q.Keys[at])
		}
		adds := q.Adds(&r.Rule)
		suits = suits && q.Suits(&r.Rule)
		isSeamless = isSeamless && !r.endsNear(grid.To()) && (adds || !r.beginsNear(grid.From()))
		s.Overlaps = s.Overlaps || !adds && len(r.Match) == 0 && r.isNear(grid.From(), grid.To())
	}
	hasExpired := grid.From() < q.RawFrom
	switch s.HasRaw = isKept && !hasExpired; {
	case len(s.Rules) == 0:
	case lacking == nil && suits && (isSeamless || !isKept || hasExpired):
		s.Path = Aggregate
	case isKept:
		s.Path, s.Overlaps, s.LacksRaw = Raw, false, hasExpired
	case lacking != nil:
		return s, lacking
	case q.TakesRises:
		return s, fmt.Errorf("%w: an aggregation rule has discard_raw, and the rise of a gauge cannot be told from its aggregate", ErrDiscarded)
	default:
		s.Path = AsSeries
	}
	return s, nil
}

// DropsOnly reports whether all that the aggregate lacks is among some keys.
func (r *Rule) DropsOnly(keys []string) bool {
	return r.Drop != nil && !slices.ContainsFunc(r.listed, func(dropped string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return selection.Key(key) == dropped })
	})
}

// Ends returns the times at which rules stopped taking a metric's points, in order. A nil metric has none.
func (m *Metric) Ends() (ends []schema.UnixMilli) {
	if m == nil {
		return nil
	}
	for _, r := range m.Rules() {
		if r.Through != Forever {
			ends = append(ends, r.Through)
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}
