package entry

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// SeriesKey stands for a series within its project, by hashes.
type SeriesKey struct{ Resource, Series uint64 }

func keyOf(resource, attributes schema.SetID, metric schema.MetricID) SeriesKey {
	return SeriesKey{Resource: resource.Low, Series: uint64(metric) ^ attributes.Low}
}

// KeyOf returns that of a series.
func KeyOf(id schema.SeriesID) SeriesKey { return keyOf(id.Resource, id.Attributes, id.Metric) }

// Keys returns the series of each point, in order. They are valid until Reset.
func (b *Builder) Keys() []SeriesKey { return b.keys }

// Series points into an entry.
type Series struct {
	Metric               schema.Descriptor
	Resource, Attributes schema.Set
}

// Dropped is what Filter left out.
type Dropped struct{ Numbers, Distributions, Strays int64 }

// Add counts more.
func (d *Dropped) Add(more Dropped) {
	d.Numbers, d.Distributions, d.Strays = d.Numbers+more.Numbers, d.Distributions+more.Distributions, d.Strays+more.Strays
}

// Count counts a point of a type of metric, or a stray.
func (d *Dropped) Count(kind schema.MetricType, isPoint bool) {
	switch {
	case !isPoint:
		d.Strays++
	case kind.IsDistribution():
		d.Distributions++
	default:
		d.Numbers++
	}
}

// Filter appends to dst an entry without some series, and without the sets and
// metrics that only they have. It shows each point that it drops to visit.
func Filter(dst, entry []byte, unwanted map[SeriesKey]struct{}, visit func(SeriesKey, Series)) ([]byte, Header, Dropped, error) {
	return Drop(dst, entry, func(key SeriesKey, series Series, _ schema.UnixNano, isPoint bool) bool {
		_, drop := unwanted[key]
		if drop && isPoint {
			visit(key, series)
		}
		return drop
	})
}

// Drop is Filter for the points and exemplars that a function picks. A point takes its own exemplars with it.
func Drop(dst, entry []byte, drops func(key SeriesKey, series Series, at schema.UnixNano, isPoint bool) bool) ([]byte, Header, Dropped, error) {
	var dropped Dropped
	s, err := NewSplitter(entry)
	defer s.Release()
	if err != nil {
		return dst, Header{}, dropped, err
	}
	part := s.Split([]Owner{{s.Header.Project, s.Header.Generation}}, func(resource, metric, attributes uint32, at schema.UnixNano, isPoint bool) int {
		key := keyOf(s.Sets[resource].ID, s.Sets[attributes].ID, s.MetricIDs[metric])
		series := Series{s.Metrics[metric], s.Sets[resource].Set, s.Sets[attributes].Set}
		if drops(key, series, at, isPoint) {
			dropped.Count(series.Metric.Type(), isPoint)
			return Nowhere
		}
		if isPoint {
			s.Record.Exemplars = slices.DeleteFunc(s.Record.Exemplars, func(e schema.Exemplar) bool { return drops(key, series, e.Time, false) })
		}
		return 0
	})[0]
	return append(dst, part.Encoded...), part.Header, dropped, nil
}
