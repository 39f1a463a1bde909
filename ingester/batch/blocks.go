package batch

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Blocks returns the batch's rows, metadata first, and ends its use. It notes
// the metadata in known, so a caller that fails to insert it must call Forget.
func (b *Batch) Blocks(known *Known) []storage.Block {
	order := b.sortedRows()
	times, values := b.gather(order)
	metadata := newMetadata(&b.dictionary, known)
	numbers, distributions := &pointColumns{}, &distributionColumns{}
	var floats []int64
	at := 0
	for _, index := range order {
		r := &b.rows[index]
		end := at + int(r.points)
		rowTimes, rowValues := times[at:end], values[at:end]
		if !slices.IsSorted(rowTimes) {
			sort.Stable(byTime{rowTimes, rowValues})
		}
		flags, kind, columns := schema.Flags(r.flags), b.metrics[r.metric].kind, numbers
		if kind.IsDistribution() {
			columns = &distributions.points
		}
		if flags&schema.Delta != 0 || kind.IsDistribution() {
			for i, place := range rowValues {
				details := b.details[place:]
				rowValues[i], details = details[0], details[1:]
				if flags&schema.Delta != 0 {
					details = columns.appendDelta(details)
				}
				if kind.IsDistribution() {
					distributions.appendPoint(kind, flags, b.bounds[r.bounds], details)
				}
			}
		}
		series := metadata.note(r, rowTimes[0], traitsOf(flags, rowValues))
		var form schema.Form
		if flags&schema.Float != 0 {
			floats = append(floats[:0], rowValues...)
			_, form = schema.AppendScaled(rowValues[:0], floats, series.form)
			metadata.prefer(series, form)
		}
		// The rows of each table lie together, so its columns are parts of times and values.
		columns.endRow(&b.dictionary, r, form, rowTimes, rowValues)
		if kind.IsDistribution() {
			distributions.endRow(b.bounds[r.bounds])
		}
		at = end
	}
	blocks := append(metadata.blocks(), numbers.block(), distributions.block(), b.exemplars.block())
	return slices.DeleteFunc(blocks, func(block storage.Block) bool { return block.Columns[0].Data.Rows() == 0 })
}

func traitsOf(flags schema.Flags, values []int64) (traits schema.Traits) {
	if flags&schema.Delta != 0 {
		traits = schema.HasDeltas
	}
	if flags&schema.Float != 0 {
		return traits | schema.HasFloats
	}
	if slices.Max(values) > schema.MaxExactInteger || slices.Min(values) < -schema.MaxExactInteger {
		traits |= schema.HasWideIntegers
	}
	return traits
}

// sortedRows returns the rows in the order of their tables' keys, which spares
// ClickHouse from sorting them with their arrays.
func (b *Batch) sortedRows() []uint32 {
	setRank := ranks(len(b.sets), func(i, j uint32) int { return b.sets[i].ID.Compare(b.sets[j].ID) })
	metricRank := ranks(len(b.metrics), func(i, j uint32) int {
		m, n := &b.metrics[i], &b.metrics[j]
		if isDistribution := m.kind.IsDistribution(); isDistribution != n.kind.IsDistribution() {
			return cmp.Compare(m.kind, n.kind)
		}
		return cmp.Or(strings.Compare(b.owners[m.owner].project, b.owners[n.owner].project), cmp.Compare(m.id, n.id))
	})
	type ranked struct {
		metricHour, series uint64
		row                uint32
	}
	keys := make([]ranked, len(b.rows))
	for i := range b.rows {
		r := &b.rows[i]
		keys[i] = ranked{
			metricHour: uint64(metricRank[r.metric])<<32 + uint64(int64(r.hour)+1<<31),
			series:     uint64(setRank[r.resource])<<32 | uint64(setRank[r.attributes]),
			row:        uint32(i),
		}
	}
	slices.SortFunc(keys, func(x, y ranked) int {
		if x.metricHour != y.metricHour {
			return cmp.Compare(x.metricHour, y.metricHour)
		}
		if x.series != y.series {
			return cmp.Compare(x.series, y.series)
		}
		r, s := &b.rows[x.row], &b.rows[y.row]
		return cmp.Or(cmp.Compare(r.start, s.start), cmp.Compare(r.flags, s.flags))
	})
	order := make([]uint32, len(keys))
	for i := range keys {
		order[i] = keys[i].row
	}
	return order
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

// gather lays the points out row by row.
func (b *Batch) gather(order []uint32) (times []int32, values []int64) {
	var total uint32
	for _, index := range order {
		b.rows[index].next = total
		total += b.rows[index].points
	}
	times, values = make([]int32, total), make([]int64, total)
	for _, p := range b.points {
		r := &b.rows[p.row]
		times[r.next], values[r.next] = p.millis, p.value
		r.next++
	}
	b.points, b.rowOf = nil, nil
	return times, values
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
