package batch

import (
	"cmp"
	"slices"
	"strings"
)

// rankedRow is a row with its place in its table's key.
type rankedRow struct {
	metricHour, series uint64
	row                uint32
}

// sortRows ranks the rows in the order of their tables' keys, which spares
// ClickHouse from sorting them with their arrays.
func (b *Batch) sortRows() {
	setRank := ranks(len(b.sets), func(i, j uint32) int { return b.sets[i].ID.Compare(b.sets[j].ID) })
	metricRank := ranks(len(b.metrics), func(i, j uint32) int {
		m, n := &b.metrics[i], &b.metrics[j]
		if isStaged := b.isStaged(i); isStaged != b.isStaged(j) {
			return map[bool]int{false: -1, true: 1}[isStaged]
		}
		if isDistribution := m.kind.IsDistribution(); isDistribution != n.kind.IsDistribution() {
			return cmp.Compare(m.kind, n.kind)
		}
		return cmp.Or(strings.Compare(b.owners[m.owner].project, b.owners[n.owner].project), cmp.Compare(m.id, n.id))
	})
	b.ranked = resized(b.ranked, len(b.rows))
	for i := range b.rows {
		r := &b.rows[i]
		b.ranked[i] = rankedRow{
			metricHour: uint64(metricRank[r.metric])<<32 + uint64(int64(r.hour)+1<<31),
			series:     uint64(setRank[r.resource])<<32 | uint64(setRank[r.attributes]),
			row:        uint32(i),
		}
	}
	slices.SortFunc(b.ranked, func(x, y rankedRow) int {
		if x.metricHour != y.metricHour {
			return cmp.Compare(x.metricHour, y.metricHour)
		}
		if x.series != y.series {
			return cmp.Compare(x.series, y.series)
		}
		r, s := &b.rows[x.row], &b.rows[y.row]
		return cmp.Or(cmp.Compare(r.start, s.start), cmp.Compare(r.flags, s.flags))
	})
}

// ranks returns the place that each of n items has in sorted order.
func ranks(n int, compare func(i, j uint32) int) []uint32 {
	order, rank := make([]uint32, n), make([]uint32, n)
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, compare)
	for place, item := range order {
		rank[item] = uint32(place)
	}
	return rank
}

// gather lays the points out row by row. Each row's next is then its end.
func (b *Batch) gather() {
	var total uint32
	for _, ranked := range b.ranked {
		r := &b.rows[ranked.row]
		r.next, total = total, total+r.points
	}
	b.times, b.values = resized(b.times, len(b.points)), resized(b.values, len(b.points))
	for _, p := range b.points {
		r := &b.rows[p.row]
		b.times[r.next], b.values[r.next] = p.millis, p.value
		r.next++
	}
}

// resized returns n elements of no particular value. New memory has some
// room to spare, so that the next batch will likely fit.
func resized[T any](old []T, n int) []T {
	if n > cap(old) {
		return make([]T, n, n+n/8)
	}
	return old[:n]
}

type byTime struct {
	times  []int32
	values []int64
}

func (s byTime) Len() int           { return len(s.times) }
func (s byTime) Less(i, j int) bool { return s.times[i] < s.times[j] }
func (s byTime) Swap(i, j int) {
	s.times[i], s.times[j] = s.times[j], s.times[i]
	s.values[i], s.values[j] = s.values[j], s.values[i]
}
