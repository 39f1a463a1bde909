package gitlab

import (
	"context"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/answer"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/jsonout"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// Raw is the step that shows each point as it was sent.
	Raw = time.Second
	// slowMinutes is the step for series that do not report each minute.
	slowMinutes = 5
	// judged is the least time in which it can be seen that they do not.
	judged = 4 * slowMinutes * minute

	minute schema.UnixMilli = 60_000
)

// resolution is GitLab's for the length of the range.
func (c *chart) resolution() time.Duration {
	switch length := time.Duration(c.end-c.start) * time.Millisecond; {
	case length < 30*time.Minute:
		return Raw
	case length <= time.Hour:
		return time.Minute
	case length <= 72*time.Hour:
		return time.Hour
	}
	return 24 * time.Hour
}

// step is the resolution, unless a line joins series of which that would often miss some. An
// aggregate that can answer makes it a multiple of its own, and is not passed by to find out whether series are missed.
func (s Searcher) step(ctx context.Context, c *chart, keys []string, byRule aggregated) (time.Duration, error) {
	// Every resolution over a minute is whole hours, which any rule's interval divides.
	step := max(c.resolution(), byRule.every)
	if keys == nil || step > time.Minute || byRule.every != 0 && !byRule.countsSeries {
		return step, nil
	}
	present := func(interval time.Duration) object {
		return object{
			"aggregation": object{"function": eval.Last, "interval": interval.Seconds()},
			"groupBy":     object{"attribute": keys, "function": eval.Count},
		}
	}
	var byMinute, bySlowStep census
	queries := map[string]object{"minute": present(time.Minute), "slow": present(slowMinutes * time.Minute)}
	err := s.run(ctx, c, min(c.start, c.end-judged), time.Minute, queries, func(all []answer.Results) {
		byMinute, bySlowStep = takeCensus(all[0]), takeCensus(all[1])
	})
	switch {
	case err != nil:
		return 0, err
	case byMinute.oftenMisses(bySlowStep):
		return slowMinutes * time.Minute, nil
	case step != Raw || !byMinute.joinsSeries():
		return step, nil
	}
	err = s.run(ctx, c, c.start, Raw, map[string]object{"second": present(Raw)}, func(all []answer.Results) {
		if takeCensus(all[0]).everMisses(byMinute) {
			step = time.Minute
		}
	})
	return step, err
}

// census has how many series of each line have a point in the interval that ends at each time.
type census map[string]map[schema.UnixMilli]float64

func takeCensus(results answer.Results) census {
	c := census{}
	for _, result := range results.All {
		line := string(jsonout.Marshal(result.Attributes))
		if c[line] == nil {
			c[line] = map[schema.UnixMilli]float64{}
		}
		for window, cell := range result.Windows {
			if cell.Weight != 0 {
				c[line][results.Time(window)] += cell.Value.Float
			}
		}
	}
	return c
}

func (c census) joinsSeries() bool {
	for _, counts := range c {
		for _, count := range counts {
			if count > 1 {
				return true
			}
		}
	}
	return false
}

// oftenMisses reports whether a third of a line's minutes have fewer series than both the slow
// step before and the one after. Where series only begin or end, one of the two has no more.
func (c census) oftenMisses(bySlowStep census) bool {
	for line, counts := range c {
		short := 0
		for t, count := range counts {
			if count < min(bySlowStep[line][t], bySlowStep[line][t+(slowMinutes-1)*minute]) {
				short++
			}
		}
		if 3*short >= len(counts) {
			return true
		}
	}
	return false
}

// everMisses reports whether a second has fewer series than its minute.
func (c census) everMisses(byMinute census) bool {
	for line, counts := range c {
		for t, count := range counts {
			if count < byMinute[line][(t+minute-1)/minute*minute] {
				return true
			}
		}
	}
	return false
}
