package entry

import "gitlab.com/gaugehouse/gaugehouse/schema"

// SeriesKey stands for a series within its project, by hashes.
type SeriesKey struct{ Resource, Series uint64 }

func keyOf(resource, attributes schema.SetID, metric schema.MetricID) SeriesKey {
	return SeriesKey{Resource: resource.Low, Series: uint64(metric) ^ attributes.Low}
}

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
	var (
		f       filter
		dropped Dropped
	)
	if err := f.open(entry); err != nil {
		return dst, Header{}, dropped, err
	}
	for r := &f.from.Record; f.from.Next(); {
		key := f.key(r.Resource, r.Metric, r.Attributes)
		if _, drop := unwanted[key]; !drop {
			kept := *r
			kept.Resource, kept.Metric, kept.Attributes = f.set(r.Resource), f.metric(r.Metric), f.set(r.Attributes)
			f.to.Add(&kept)
			continue
		}
		visit(key, Series{f.from.Metrics[r.Metric], f.from.Sets[r.Resource].Set, f.from.Sets[r.Attributes].Set})
		if f.from.Metrics[r.Metric].Type().IsDistribution() {
			dropped.Distributions++
		} else {
			dropped.Numbers++
		}
	}
	for _, s := range f.from.Strays {
		if _, drop := unwanted[f.key(s.Resource, s.Metric, s.Attributes)]; drop {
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
