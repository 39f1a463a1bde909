package lake

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"sync"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/columnar"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// reader decodes one row group, and of its numbers only the pages that are asked for.
type reader struct {
	*group
	// content is the file's bytes from an offset.
	content []byte
	offset  int64
	runs    [columnCount]columnar.RunReader
	numbers [columnCount]columnar.NumberReader
	// page is the one that is decoded, or -1.
	page int
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (r *reader) chunk(column int) []byte {
	if r.Blank>>column&1 != 0 {
		return nil
	}
	return r.content[r.Offsets[column]-r.offset : r.Offsets[column+1]-r.offset]
}

func (r *reader) open(ctx context.Context, l *Lake, g *group, withText bool) error {
	first := timeColumn
	if withText {
		first = 0
	}
	r.group, r.offset, r.page = g, g.Offsets[first], -1
	size := int(g.Offsets[columnCount] - r.offset)
	r.content = slices.Grow(r.content[:0], size)[:size]
	if err := l.readAt(ctx, g.key, r.content, r.offset); err != nil {
		return err
	}
	for column := first; column < columnCount; column++ {
		if fields[column].Shape == columnar.Repeating && column != temporalityColumn {
			if err := r.runs[column].Open(fields[column], r.chunk(column), g.Rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// idAt returns a row's series, and the row before which that ends.
func (r *reader) idAt(row int) (schema.SeriesID, int) {
	metric, metricEnd := r.runs[metricIDColumn].At(row)
	resource, resourceEnd := r.runs[resourceIDColumn].At(row)
	attributes, end := r.runs[attributesIDColumn].At(row)
	id := schema.SeriesID{Metric: schema.MetricID(binary.LittleEndian.Uint64(metric)), Resource: setID(resource), Attributes: setID(attributes)}
	return id, min(metricEnd, resourceEnd, end)
}

// find returns a series' rows, which are none or not before some row.
func (r *reader) find(row int, id schema.SeriesID) (first, end int) {
	const nearby = 4
	for tries := 0; row < r.Rows; tries++ {
		found, end := r.idAt(row)
		switch order := found.Compare(id); {
		case order == 0:
			return row, end
		case order > 0:
			return row, row
		case tries < nearby:
			row = end
		default:
			row += sort.Search(r.Rows-row, func(i int) bool {
				found, _ := r.idAt(row + i)
				return found.Compare(id) >= 0
			})
		}
	}
	return row, row
}

// describe gives a series texts that are valid until the next open.
func (r *reader) describe(s *Series, row int) error {
	at := func(column int) []byte {
		value, _ := r.runs[column].At(row)
		return value
	}
	name := at(typeColumn)
	kind := slices.IndexFunc(TypeNames[:], func(known string) bool { return known == string(name) })
	if kind <= 0 {
		return columnar.ErrDamaged
	}
	s.Metric = Metric{Type: schema.MetricType(kind), Name: at(nameColumn), PrometheusName: at(prometheusNameColumn), Unit: at(unitColumn)}
	s.ResourceJSON, s.AttributesJSON = at(resourceColumn), at(attributesColumn)
	return nil
}

func (r *reader) turn(page int) error {
	for column := timeColumn; column < columnCount; column++ {
		if fields[column].Shape == columnar.Repeating {
			continue
		}
		if r.page < 0 {
			if err := r.numbers[column].Open(fields[column], r.chunk(column)); err != nil {
				return err
			}
		}
		if err := r.numbers[column].Turn(page, min(columnar.PageRows, r.Rows-page*columnar.PageRows)); err != nil {
			return err
		}
	}
	r.page = page
	return nil
}

// addPoints gives a series those of some rows that are from one time to another.
func (r *reader) addPoints(s *Series, row, end int, from, to schema.UnixMilli) error {
	var (
		p            series.Point
		distribution schema.Distribution
	)
	if s.Metric.Type.IsDistribution() {
		p.Distribution = &distribution
	}
	for row < end {
		if page := row / columnar.PageRows; page != r.page {
			if err := r.turn(page); err != nil {
				return err
			}
		}
		flags, flagsEnd := r.runs[flagsColumn].At(row)
		p.Flags = schema.Flags(flags[0])
		for stop := min(end, flagsEnd, (r.page+1)*columnar.PageRows); row < stop; row++ {
			at := row % columnar.PageRows
			if p.Time = r.time(timeColumn, timeNanosColumn, at); p.Time.Milli() < from || p.Time.Milli() > to {
				continue
			}
			if p.Start, p.Value = r.time(startColumn, startNanosColumn, at), r.value(p.Flags, at); p.Distribution != nil {
				r.distribution(p.Distribution, p.Flags, at)
			}
			s.Add(&p)
		}
	}
	return nil
}

func (r *reader) number(column, at int) int64 {
	value, _ := r.numbers[column].At(at)
	return value
}

func (r *reader) float(column, at int) float64 {
	return math.Float64frombits(uint64(r.number(column, at)))
}

func (r *reader) time(micros, nanos, at int) schema.UnixNano {
	return schema.UnixNano(r.number(micros, at)*nanosPerMicro + r.number(nanos, at))
}

func (r *reader) value(flags schema.Flags, at int) int64 {
	if flags&schema.Float != 0 {
		return r.number(valueColumn, at)
	}
	if wide, found := r.numbers[intValueColumn].At(at); found {
		return wide
	}
	return int64(r.float(valueColumn, at))
}

func (r *reader) distribution(d *schema.Distribution, flags schema.Flags, at int) {
	d.Sum, d.Min, d.Max = r.float(sumColumn, at), r.float(minColumn, at), r.float(maxColumn, at)
	d.Bounds, d.Quantiles = r.numbers[boundsColumn].Floats(at), r.numbers[quantilesColumn].Floats(at)
	d.Buckets, d.Scale = r.numbers[bucketsColumnOf(flags)].List(at), int32(r.number(scaleColumn, at))
	d.Negative = schema.Span{Offset: int32(r.number(negativeOffsetColumn, at)), Width: int32(r.number(negativeWidthColumn, at))}
	d.Positive.Offset = int32(r.number(positiveOffsetColumn, at))
}
