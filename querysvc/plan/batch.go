package plan

import (
	"cmp"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// A statement holds all its points in ClickHouse's memory, and a state for
	// each bucket. These bounds keep that to about a hundred megabytes.
	maxSeriesHours = 32 << 10
	maxCells       = 4 << 20
	// Below minSeriesHours a second statement costs more than a second core gains.
	minSeriesHours = 512
)

// maxLoadedHours does the same for rows that are handed over.
var maxLoadedHours = map[string]int{schema.PointsTable: 16 << 10, schema.DistributionsTable: 1 << 10}

// Shape is all that decides the text of a statement over points.
type Shape struct {
	eval.Reading
	Table     string
	RowCost   int
	monotonic bool
	// Exact computes in integers, and not in floats.
	Exact bool
	// ByGroup folds a group's series together in ClickHouse. Otherwise each series is a row.
	ByGroup bool
	// traits are those of all the batch's series.
	traits schema.Traits
}

// Batch is the series that one statement reads.
type Batch struct {
	Shape
	Series []*Series
	// Earlier holds rows from before the range that have a predecessor.
	Earlier []Earlier
}

// Stored returns the batch's series in their places.
func (b *Batch) Stored() []series.Stored {
	all := make([]series.Stored, len(b.Series))
	for i, s := range b.Series {
		all[i] = series.Stored{SeriesID: s.ID(), Type: s.Metric.Type, Place: i}
	}
	return all
}

// FoldsGroups reports whether a metric's series can be folded together before their windows are.
func (p *Planner) FoldsGroups(m *Metric) bool {
	by := p.Query.GroupBy
	return m.RowCost == 0 && m.Reading.HasSQL() && (by == nil || m.Reading.Function.Commutes(by.Function))
}

// Batches divides series among statements, of which some may run at once.
func (p *Planner) Batches(series []*Series, earlier []Earlier, atOnce int) []Batch {
	// In the order of the table, each batch reads its own part of it.
	slices.SortFunc(series, func(a, b *Series) int {
		if a.Metric != b.Metric {
			return cmp.Compare(a.Metric.ID, b.Metric.ID)
		}
		return a.Resource.Compare(b.Resource)
	})
	var shapes []Shape
	var members [][]*Series
	for _, s := range series {
		shape := Shape{
			Reading: s.Metric.Reading, Table: TableOf(s.Metric.Type), monotonic: s.Metric.Type.Monotonic(), ByGroup: p.FoldsGroups(s.Metric),
			RowCost: s.Metric.RowCost, Exact: s.Metric.Exact && s.Traits&schema.HasFloats == 0,
		}
		i := slices.Index(shapes, shape)
		if i < 0 {
			i, shapes, members = len(shapes), append(shapes, shape), append(members, nil)
		}
		members[i] = append(members[i], s)
	}
	earlierOf := map[*Series][]Earlier{}
	for _, e := range earlier {
		earlierOf[e.Series] = append(earlierOf[e.Series], e)
	}
	var batches []Batch
	for i, shape := range shapes {
		for part := range slices.Chunk(members[i], p.batchSize(shape, len(members[i]), atOnce)) {
			batch := Batch{Shape: shape, Series: part}
			for _, s := range part {
				batch.traits |= s.Traits
				batch.Earlier = append(batch.Earlier, earlierOf[s]...)
			}
			batches = append(batches, batch)
		}
	}
	return batches
}

func (p *Planner) batchSize(shape Shape, series, atOnce int) int {
	first, last := p.hours(shape.Increments)
	hours := max(int(last-first)+1, 1)
	most := maxSeriesHours
	if shape.RowCost > 0 {
		most, hours = maxLoadedHours[shape.Table], shape.RowCost
	}
	count := ceilDiv(series, max(min(most/hours, maxCells/p.Query.Grid.Buckets()), 1))
	if count < atOnce {
		count = max(count, min(atOnce, series*hours/minSeriesHours))
	} else {
		count = ceilDiv(count, atOnce) * atOnce
	}
	return ceilDiv(series, count)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// TableOf returns the one that has the points of a type of metric.
func TableOf(t schema.MetricType) string {
	if t.IsDistribution() {
		return schema.DistributionsTable
	}
	return schema.PointsTable
}
