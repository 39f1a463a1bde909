package ingester

import (
	"math"
	"slices"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/ingester/accept"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/routing"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// deal is one entry on its way to the destinations of a project's routes.
type deal struct {
	table    *routing.Table
	splitter *entry.Splitter
	header   entry.Header
	encoded  []byte
	keys     []entry.SeriesKey

	metrics []routing.Metric
	sets    []selection.Classed
	// shares has the places that the entry has anything for, and byPlace has nil for the others.
	shares, byPlace []*share
	// places has that of each point and then of each stray, as Split comes to them.
	places   []routing.Place
	families [][]routing.Place
}

// share is what an entry has for one place.
type share struct {
	routing.Destination
	place  routing.Place
	points int64
	// oldest is the time of its first point or exemplar.
	oldest schema.UnixNano

	// isOpen says that the sender may write there. It then gets a target, and a number among the parts.
	isOpen bool
	target accept.Target
	part   int

	// left is what it was not given, with some of those series. If it is open, that has expired.
	left    entry.Dropped
	samples []string
	expired error
}

var deals = sync.Pool{New: func() any { return new(deal) }}

func newDeal(table *routing.Table) *deal {
	d := deals.Get().(*deal)
	d.table, d.byPlace = table, append(d.byPlace, make([]*share, len(table.Destinations))...)
	return d
}

func (d *deal) release() {
	if d.splitter != nil {
		d.splitter.Release()
	}
	clear(d.metrics)
	clear(d.sets)
	*d = deal{encoded: d.encoded, keys: d.keys[:0], metrics: d.metrics[:0], sets: d.sets[:0], byPlace: d.byPlace[:0], places: d.places[:0]}
	deals.Put(d)
}

func (d *deal) origin() schema.Project { return d.table.Destinations[routing.Origin].Project }

func (d *deal) dropped() int64 {
	if sh := d.byPlace[routing.Dropped]; sh != nil {
		return sh.points
	}
	return 0
}

func (d *deal) shareOf(place routing.Place) *share {
	if d.byPlace[place] == nil {
		d.byPlace[place] = &share{Destination: d.table.Destinations[place], place: place, oldest: math.MaxInt64}
		d.shares = append(d.shares, d.byPlace[place])
	}
	return d.byPlace[place]
}

// read finds the place of all that is in the encoded entry.
func (d *deal) read(header entry.Header, keys []entry.SeriesKey) (err error) {
	d.header, d.keys = header, append(d.keys, keys...)
	if d.splitter, err = entry.NewSplitter(d.encoded); err != nil {
		return err
	}
	e := d.splitter
	d.table.Lock()
	defer d.table.Unlock()
	for i, descriptor := range e.Metrics {
		d.metrics = append(d.metrics, d.table.Metric(e.MetricIDs[i], descriptor))
	}
	for _, set := range e.Sets {
		d.sets = append(d.sets, d.table.Class(set.ID, set.Set))
	}
	find := func(resource, metric, attributes uint32, at schema.UnixNano) *share {
		place := d.metrics[metric].Place(&d.sets[resource], &d.sets[attributes])
		sh := d.shareOf(place)
		d.places, sh.oldest = append(d.places, place), min(sh.oldest, at)
		return sh
	}
	for r := &e.Record; e.Next(); {
		sh := find(r.Resource, r.Metric, r.Attributes, r.Time)
		sh.points++
		for i := range r.Exemplars {
			sh.oldest = min(sh.oldest, r.Exemplars[i].Time)
		}
	}
	for _, stray := range e.Strays {
		find(stray.Resource, stray.Metric, stray.Attributes, stray.Time)
	}
	for i := range e.Families {
		d.families = append(d.families, d.table.Family(string(e.Families[i].Name)))
		for _, place := range d.families[i] {
			d.shareOf(place)
		}
	}
	return nil
}

// split returns a part for each open share, without what is past its retention.
func (d *deal) split() ([]entry.Part, error) {
	var (
		owners []entry.Owner
		open   []*share
	)
	for _, sh := range d.shares {
		if sh.isOpen {
			sh.part, open, owners = len(open), append(open, sh), append(owners, entry.Owner{Project: sh.Project, Generation: sh.target.Generation})
		}
	}
	if len(d.shares) == 1 && len(open) == 1 && open[0].oldest >= open[0].target.Earliest {
		whole := entry.Part{Header: d.header, Encoded: d.encoded, Keys: d.keys}
		if owners[0] != (entry.Owner{Project: d.header.Project, Generation: d.header.Generation}) {
			whole.Encoded, whole.Header = entry.Restamp(d.encoded, d.header, owners[0])
		}
		return []entry.Part{whole}, nil
	}
	e, next := d.splitter, 0
	if err := e.Open(d.encoded); err != nil {
		return nil, err
	}
	return e.SplitWithFamilies(owners, func(resource, metric, attributes uint32, at schema.UnixNano, isPoint bool) int {
		sh := d.byPlace[d.places[next]]
		next++
		switch {
		case sh.place == routing.Dropped:
		case !sh.isOpen, at < sh.target.Earliest:
			sh.leave(entry.Series{Metric: e.Metrics[metric], Resource: e.Sets[resource].Set, Attributes: e.Sets[attributes].Set}, at, isPoint)
		default:
			if isPoint && sh.oldest < sh.target.Earliest {
				e.Record.Exemplars = slices.DeleteFunc(e.Record.Exemplars, func(x schema.Exemplar) bool { return x.Time < sh.target.Earliest })
			}
			return sh.part
		}
		return entry.Nowhere
	}, func(family, part int) bool { return slices.Contains(d.families[family], open[part].place) }), nil
}

func (sh *share) leave(series entry.Series, at schema.UnixNano, isPoint bool) {
	if sh.isOpen && sh.expired == nil {
		unit := "nanoseconds"
		if series.Metric.Verbatim() {
			unit = "milliseconds"
		}
		sh.expired = sh.target.RejectTime(at, unit)
	}
	if sh.left.Numbers+sh.left.Distributions+sh.left.Strays < limits.MaxSamples {
		sh.samples = append(sh.samples, describe(series))
	}
	sh.left.Count(series.Metric.Type(), isPoint)
}
