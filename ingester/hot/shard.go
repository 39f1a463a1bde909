package hot

import (
	"maps"
	"slices"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// About what each thing takes, with its places in the index, beside its runs and its text.
const (
	seriesBytes   = 120
	memberBytes   = 208
	resourceBytes = 512
	labelBytes    = 48
)

// turn is the most series for which a writer waits.
const turn = 128

// shard guards its resources, with all their members, runs and exemplars.
type shard struct {
	sync.RWMutex
	resources map[schema.SetID]*resource
	// exemplars lie apart from their series, since they go by their own time: remote write
	// sends them with no point, and they may come first or stay longer.
	exemplars map[schema.SeriesID]*exemplars
	// Shards that share a cache line would slow each other down.
	_ [24]byte
}

func (p *project) shardOf(resource schema.SetID) *shard {
	return &p.shards[resource.Low%uint64(len(p.shards))]
}

func (in *shard) all() []*resource {
	in.RLock()
	defer in.RUnlock()
	return slices.Collect(maps.Values(in.resources))
}

type resource struct {
	set     *index.Set
	shard   *shard
	members map[schema.MetricID]*member
	// last is the member that was written last.
	last *member
	// info is its series of target_info, or nil.
	info      *stored
	timelines timelines
	earliest  schema.UnixMilli
	// presence has its first and last point of each hour, but for stale ones, in order.
	presence [][2]schema.UnixMilli
	// cut is no earlier than any point that it lacks for the sake of the short window. Until the project's
	// floor passes that it stays, even with no series: target_info and first increments go by when it reported.
	cut   schema.UnixMilli
	bytes int
}

// member is a resource's series of one metric.
type member struct {
	index.Member
	resource *resource
	id       schema.MetricID
	// next is the member that was written after it the last time.
	next   *member
	series []*stored
	// ids has those of the series' own sets, side by side so that a search touches nothing else.
	ids []schema.SetID
	// byID is nil while a search is as quick.
	byID   map[schema.SetID]*stored
	cursor int32
	// activity is nil for target_info.
	activity *activity
}

// member first tries the one that came next before, since most senders keep their order.
func (r *resource) member(id schema.MetricID) *member {
	if r.last != nil && r.last.next != nil && r.last.next.id == id {
		return r.last.next
	}
	return r.members[id]
}

// find does the same for a series.
func (m *member) find(id schema.SetID) *stored {
	if int(m.cursor) >= len(m.series) {
		m.cursor = 0
	}
	if len(m.series) > 0 && m.ids[m.cursor] == id {
		m.cursor++
		return m.series[m.cursor-1]
	}
	const mostSearched = 64
	if m.byID == nil && len(m.series) > mostSearched {
		m.byID = make(map[schema.SetID]*stored, len(m.series))
		for _, s := range m.series {
			m.byID[s.Own.ID] = s
		}
	}
	if m.byID != nil {
		s := m.byID[id]
		if s != nil {
			m.cursor = s.place + 1
		}
		return s
	}
	if i := slices.Index(m.ids, id); i >= 0 {
		m.cursor = int32(i + 1)
		return m.series[i]
	}
	return nil
}

// notePresence takes the time of a point that is not stale.
func (r *resource) notePresence(t schema.UnixMilli) {
	hour, at := t.Hour(), len(r.presence)
	for at > 0 && r.presence[at-1][0].Hour() > hour {
		at--
	}
	if at > 0 && r.presence[at-1][0].Hour() == hour {
		span := &r.presence[at-1]
		span[0], span[1] = min(span[0], t), max(span[1], t)
		return
	}
	if r.presence = slices.Insert(r.presence, at, [2]schema.UnixMilli{t, t}); r.info != nil {
		r.info.cover(hour)
	}
}

// setBytes is a set with its share of the inverted index.
func setBytes(set *index.Set) int {
	return set.Bytes() + labelBytes*(set.Labels[index.AsSent].Len()+set.Labels[index.Translated].Len())
}
