// Package batch gathers buffer entries of any projects into sorted blocks, one
// for each table, with the metadata that ClickHouse does not have yet.
package batch

import (
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// point is kept in order of arrival. If its row has details, value is their
// place in the batch's details.
type point struct {
	row    uint32
	millis int32
	value  int64
}

// Batch is filled by Add and read once by Blocks. One goroutine uses it.
type Batch struct {
	dictionary
	rowTable
	points    []point
	details   []int64
	exemplars exemplarColumns
	families  familySet
	// rowBytes is what rows share here, and each may repeat in a block.
	rowBytes int

	// Blocks works in these.
	ranked         []rankedRow
	times          []int32
	values, floats []int64
	series         seriesDayColumns
	numbers        pointColumns
	distributions  distributionColumns

	reader                  entry.Reader
	entrySets, entryMetrics []uint32
	lastBoundsIndex         uint32
	scratch                 []byte
}

// Reset empties the batch and makes room for a number of points. It keeps its
// large arrays: touching fresh memory costs more than filling it.
func (b *Batch) Reset(points int) {
	b.reset()
	b.dictionary, b.exemplars, b.families = newDictionary(), exemplarColumns{}, familySet{}
	b.points, b.details = resized(b.points, points)[:0], b.details[:0]
	b.lastBoundsIndex, b.rowBytes = 0, 0
	for _, block := range [...]storage.Block{b.series.block(), b.numbers.block(), b.distributions.block()} {
		block.Columns.Reset()
	}
}

// Points counts the points so far.
func (b *Batch) Points() int { return len(b.points) }

// Rows counts the rows of points so far.
func (b *Batch) Rows() int { return len(b.rows) }

// Bytes estimates the memory that the batch and its blocks need.
func (b *Batch) Bytes() int {
	const perPoint, perRow, perDetail, perExemplar = 28, 100, 16, 100
	return len(b.points)*perPoint + len(b.rows)*perRow + len(b.details)*perDetail +
		b.exemplars.time.Rows()*perExemplar + b.exemplars.attributes.bytes() + b.dictionaryBytes + b.rowBytes + b.families.bytes
}

// Add copies an entry in. A corrupt one is an error and changes nothing.
func (b *Batch) Add(bytes []byte) error {
	if err := b.reader.Open(bytes); err != nil {
		return err
	}
	header := b.reader.Header
	owner := b.owner(header)
	b.entrySets, b.entryMetrics = b.setsOf(owner, b.reader.Sets), b.entryMetrics[:0]
	for _, descriptor := range b.reader.Metrics {
		b.entryMetrics = append(b.entryMetrics, b.metric(owner, descriptor, header.Latest.Milli()))
	}
	for b.reader.Next() {
		b.addPoint(&b.reader.Record)
	}
	for _, s := range b.reader.Strays {
		key := rowKey{metric: b.entryMetrics[s.Metric], resource: b.entrySets[s.Resource], attributes: b.entrySets[s.Attributes]}
		b.exemplars.append(&b.dictionary, &key, &s.Exemplar)
	}
	for i := range b.reader.Families {
		b.families.add(owner, &b.reader.Families[i])
	}
	return nil
}

func (b *Batch) addPoint(r *entry.Record) {
	millis := r.Time.Milli()
	key := rowKey{
		start: r.Start, hour: millis.Hour(), flags: uint32(r.Flags),
		metric: b.entryMetrics[r.Metric], resource: b.entrySets[r.Resource], attributes: b.entrySets[r.Attributes],
	}
	p := point{millis: int32(millis - key.hour.Start()), value: r.Value}
	isDelta, isDistribution := r.Flags&schema.Delta != 0, b.metrics[key.metric].kind.IsDistribution()
	if isDelta || isDistribution {
		p.value = int64(len(b.details))
		b.details = append(b.details, r.Value)
	}
	if isDelta {
		key.start = 0
		b.details = append(b.details, int64(r.Time-millis.Nano()), int64(r.Time-r.Start))
	}
	if isDistribution {
		key.bounds = b.boundsIndex(r.Distribution.Bounds)
		b.details = appendDetails(b.details, &r.Distribution)
	}
	p.row = b.find(&key)
	if b.rows[p.row].points++; b.rows[p.row].points == 1 {
		b.rowBytes += len(b.sets[key.attributes].Set) + 8*len(b.bounds[key.bounds])
	}
	b.points = append(b.points, p)
	for i := range r.Exemplars {
		b.exemplars.append(&b.dictionary, &key, &r.Exemplars[i])
	}
}

func (b *Batch) boundsIndex(bounds []float64) uint32 {
	if slices.Equal(bounds, b.bounds[b.lastBoundsIndex]) {
		return b.lastBoundsIndex
	}
	b.scratch = appendFloats(b.scratch[:0], bounds)
	index, found := b.boundsOf[string(b.scratch)]
	if !found {
		index = uint32(len(b.bounds))
		b.boundsOf[string(b.scratch)] = index
		b.bounds = append(b.bounds, slices.Clone(bounds))
		b.dictionaryBytes += 3 * len(b.scratch)
	}
	b.lastBoundsIndex = index
	return index
}
