package eval

import (
	"math"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"
)

// SketchError is the most by which a value from a sketch differs from the true one, as a share of that.
const SketchError = 0.01

// sketchMapping leaves a margin for rounding. Making it fails only outside (0, 1).
var sketchMapping, _ = mapping.NewCubicallyInterpolatedMapping(0.999 * SketchError)

// sketch is a DDSketch that also takes infinities, and knows its extremes exactly.
type sketch struct {
	// finite has half of each value, since it cannot take the largest floats.
	finite *ddsketch.DDSketch
	// count includes the infinities.
	count, belowAll, aboveAll float64
	least, greatest           float64
}

// newSketch uses a store that never collapses, and whose memory follows the bins in use and not their range.
func newSketch() *sketch {
	return &sketch{
		finite: ddsketch.NewDDSketchFromStoreProvider(sketchMapping, store.BufferedPaginatedStoreConstructor),
		least:  math.Inf(1), greatest: math.Inf(-1),
	}
}

func (s *sketch) add(v float64) {
	s.count, s.least, s.greatest = s.count+1, min(s.least, v), max(s.greatest, v)
	switch {
	case s.finite.Add(v/2) == nil:
	case v < 0:
		s.belowAll++
	default:
		s.aboveAll++
	}
}

func (s *sketch) addKeys(keys []int64) {
	for _, key := range keys {
		s.add(FromKey(key, 0))
	}
}

func (s *sketch) merge(other *sketch) {
	_ = s.finite.MergeWith(other.finite) // They have the same mapping.
	s.count, s.belowAll, s.aboveAll = s.count+other.count, s.belowAll+other.belowAll, s.aboveAll+other.aboveAll
	s.least, s.greatest = min(s.least, other.least), max(s.greatest, other.greatest)
}

// bytes allows a number for each value, or for each bin within their range.
func (s *sketch) bytes() int64 {
	bins := 64
	for _, side := range [...]store.Store{s.finite.GetNegativeValueStore(), s.finite.GetPositiveValueStore()} {
		first, _ := side.MinIndex() // An empty side gives 0.
		last, _ := side.MaxIndex()
		bins += last - first
	}
	return 8 * min(int64(bins), 2*int64(s.count))
}

// percentile interpolates between two ranks, as Quantile does.
func (s *sketch) percentile(level float64) float64 {
	below, weight := math.Modf(level * (s.count - 1))
	if weight == 0 {
		return s.at(below)
	}
	lower, upper := s.at(below), s.at(below+1)
	if lower == upper {
		return lower
	}
	return lower*(1-weight) + upper*weight
}

// at returns the value that has some number of others before it.
func (s *sketch) at(rank float64) float64 {
	switch {
	case rank == 0 || rank < s.belowAll:
		return s.least
	case rank >= s.count-max(s.aboveAll, 1):
		return s.greatest
	}
	negative, value := s.finite.GetNegativeValueStore(), 0.0
	if rank -= s.belowAll + negative.TotalCount(); rank < 0 {
		value = -sketchMapping.Value(negative.KeyAtRank(-rank - 1))
	} else if rank -= s.finite.GetZeroCount(); rank >= 0 {
		value = sketchMapping.Value(s.finite.GetPositiveValueStore().KeyAtRank(rank))
	}
	return min(max(2*value, s.least, -math.MaxFloat64), s.greatest, math.MaxFloat64)
}
