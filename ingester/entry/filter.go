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
	var (
		f       filter
		dropped Dropped
	)
	if err := f.open(entry); err != nil {
		return dst, Header{}, dropped, err
	}
	for r := &f.from.Record; f.from.Next(); {
		key, series := f.key(r.Resource, r.Metric, r.Attributes), f.series(r.Resource, r.Metric, r.Attributes)
		if !drops(key, series, r.Time, true) {
			kept := *r
			kept.Exemplars = slices.DeleteFunc(kept.Exemplars, func(e schema.Exemplar) bool { return drops(key, series, e.Time, false) })
			kept.Resource, kept.Metric, kept.Attributes = f.set(r.Resource), f.metric(r.Metric), f.set(r.Attributes)
			f.to.Add(&kept)
			continue
		}
		if f.from.Metrics[r.Metric].Type().IsDistribution() {
			dropped.Distributions++
		} else {
			dropped.Numbers++
		}
	}
	for _, s := range f.from.Strays {
		if drops(f.key(s.Resource, s.Metric, s.Attributes), f.series(s.Resource, s.Metric, s.Attributes), s.Time, false) {
			dropped.Strays++
			continue
		}
		s.Resource, s.Metric, s.Attributes = f.set(s.Resource), f.metric(s.Metric), f.set(s.Attributes)
		f.to.AddStray(&s)
	}
	for i := range f.from.Families {
		f.to.AddFamily(&f.from.Families[i])
	}
	dst, header := f.to.Finish(dst)
	return dst, header, dropped, nil
}

type filter struct {
	from      Reader
	to        Builder
	metricIDs []schema.MetricID
	// These have 1 more than the new numbers, and 0 for what is not yet used.
	sets, metrics []uint32
}

func (f *filter) open(entry []byte) error {
	if err := f.from.Open(entry); err != nil {
		return err
	}
	f.to.Reset(f.from.Header.Project, f.from.Header.Generation)
	f.sets, f.metrics = make([]uint32, len(f.from.Sets)), make([]uint32, len(f.from.Metrics))
	for _, descriptor := range f.from.Metrics {
		f.metricIDs = append(f.metricIDs, descriptor.ID())
	}
	return nil
}

func (f *filter) key(resource, metric, attributes uint32) SeriesKey {
	return keyOf(f.from.Sets[resource].ID, f.from.Sets[attributes].ID, f.metricIDs[metric])
}

func (f *filter) series(resource, metric, attributes uint32) Series {
	return Series{f.from.Metrics[metric], f.from.Sets[resource].Set, f.from.Sets[attributes].Set}
}

func (f *filter) set(old uint32) uint32 {
	if f.sets[old] == 0 {
		f.sets[old] = 1 + f.to.AddSet(f.from.Sets[old].ID, f.from.Sets[old].Set)
	}
	return f.sets[old] - 1
}

func (f *filter) metric(old uint32) uint32 {
	if f.metrics[old] == 0 {
		f.metrics[old] = 1 + f.to.AddIdentifiedMetric(f.metricIDs[old], f.from.Metrics[old])
	}
	return f.metrics[old] - 1
}
