package lake

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/columnar"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// sizes are those at which a row group or a file ends.
type sizes struct {
	// A group of metricRows ends with its metric, so that its statistics tell of one and its encodings suit that.
	groupRows, metricRows int
	// groupBytes counts lists and dictionaries, before compression.
	groupBytes          int
	fileRows, fileBytes int
}

// A row group is what a read fetches, and a file is built in memory.
var defaultSizes = sizes{groupRows: 128 << 10, metricRows: 16 << 10, groupBytes: 16 << 20, fileRows: 16 << 20, fileBytes: 32 << 20}

// A layer is the files of one hour that were written together. No series is in two of them, so they read as one.
func (f File) layer() string { return path.Base(f.Key[:max(strings.LastIndexByte(f.Key, '-'), 0)]) }

func newLayer(hour schema.Hour) string {
	return fmt.Sprintf("%s-%016x", time.UnixMilli(int64(hour.Start())).UTC().Format("2006-01-02-15"), rand.Uint64())
}

// writer adds a layer to a change, from series in the order of their ids.
type writer struct {
	*Change
	layer   string
	columns *columnar.Writer
	file    File
	// extents are those of the file's row groups, and open is that of the next.
	extents   []extent
	open      extent
	listBytes int
}

func (c *Change) newWriter(layer string) *writer {
	if c.columns == nil {
		c.columns = columnar.NewWriter(fields)
	}
	return &writer{Change: c, layer: layer, columns: c.columns}
}

// add takes a series whose points are in order.
func (w *writer) add(ctx context.Context, s *Series) error {
	if len(s.points) == 0 {
		return nil
	}
	limits := &w.lake.sizes
	if rows := w.columns.GroupRows(); rows >= limits.metricRows && s.SeriesID.Metric != w.open.Last.Metric || rows > 0 && rows+len(s.points) > limits.groupRows {
		w.endGroup()
	}
	if w.file.Rows >= int64(limits.fileRows) || w.columns.Size() >= limits.fileBytes {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	w.noteInFile(s)
	for rest := s.points; len(rest) > 0; {
		most, count := min(len(rest), w.columns.Room(), limits.groupRows-w.columns.GroupRows()), 0
		for row := w.columns.Row(); count < most && rest[count].Flags == rest[0].Flags && w.listBytes < limits.groupBytes; count++ {
			w.addPoint(row+count, &rest[count], s.Metric.Type)
		}
		w.noteInGroup(s.SeriesID, rest[:count])
		w.addRuns(s, rest[0].Flags, count)
		w.columns.Advance(count)
		rest = rest[count:]
		if w.columns.GroupRows() == limits.groupRows || w.listBytes+w.columns.Runs(resourceColumn).Bytes()+w.columns.Runs(attributesColumn).Bytes() >= limits.groupBytes {
			w.endGroup()
		}
	}
	return nil
}

func (w *writer) noteInFile(s *Series) {
	f, metric := &w.file, int64(s.SeriesID.Metric)
	from, to := s.span()
	if f.Rows == 0 {
		*f = File{From: from, To: to, leastMetric: metric, mostMetric: metric}
	}
	f.Rows, f.From, f.To = f.Rows+int64(len(s.points)), min(f.From, from), max(f.To, to)
	f.leastMetric, f.mostMetric = min(f.leastMetric, metric), max(f.mostMetric, metric)
}

func (w *writer) noteInGroup(id schema.SeriesID, points []series.Point) {
	from, to := points[0].Time.Milli(), points[len(points)-1].Time.Milli()
	if w.columns.GroupRows() == 0 {
		w.open = extent{First: id, From: from, To: to}
	}
	w.open.Last, w.open.From, w.open.To = id, min(w.open.From, from), max(w.open.To, to)
}

func (w *writer) addRuns(s *Series, flags schema.Flags, rows int) {
	add := func(column int, value []byte) { w.columns.Runs(column).Add(value, rows) }
	add(nameColumn, s.Metric.Name)
	add(prometheusNameColumn, s.Metric.PrometheusName)
	add(unitColumn, s.Metric.Unit)
	add(resourceColumn, s.ResourceJSON)
	add(attributesColumn, s.AttributesJSON)
	var buffer [32]byte
	add(typeColumn, append(buffer[:0], TypeNames[s.Metric.Type]...))
	add(temporalityColumn, append(buffer[:0], temporality(s.Metric.Type, flags)...))
	add(flagsColumn, binary.LittleEndian.AppendUint32(buffer[:0], uint32(flags)))
	add(metricIDColumn, binary.LittleEndian.AppendUint64(buffer[:0], uint64(s.SeriesID.Metric)))
	add(resourceIDColumn, appendSetID(buffer[:0], s.Resource))
	add(attributesIDColumn, appendSetID(buffer[:0], s.Attributes))
}

func splitTime(t schema.UnixNano) (micros, nanos int64) {
	micros = schema.FloorDiv(int64(t), nanosPerMicro)
	return micros, int64(t) - micros*nanosPerMicro
}

func floatBits(f float64) int64 { return int64(math.Float64bits(f)) }

func (w *writer) addPoint(row int, p *series.Point, kind schema.MetricType) {
	column := w.columns.Numbers
	micros, nanos := splitTime(p.Time)
	column(timeColumn).Add(micros)
	column(timeNanosColumn).Add(nanos)
	if micros, nanos = splitTime(p.Start); p.Start != 0 {
		column(startColumn).Set(row, micros)
	}
	column(startNanosColumn).Add(nanos)
	switch {
	case p.Flags&schema.Stale != 0:
	case p.Flags&schema.Float != 0:
		column(valueColumn).Set(row, p.Value)
	default:
		column(valueColumn).Set(row, floatBits(float64(p.Value)))
		if p.Value > schema.MaxExactInteger || p.Value < -schema.MaxExactInteger {
			column(intValueColumn).Set(row, p.Value)
		}
	}
	if kind.IsDistribution() {
		w.addDistribution(row, p, kind)
	}
}

func (w *writer) addDistribution(row int, p *series.Point, kind schema.MetricType) {
	column := w.columns.Numbers
	for i, value := range [...]float64{p.Sum, p.Min, p.Max} {
		if p.Flags&(schema.HasSum<<i) != 0 {
			column(sumColumn+i).Set(row, floatBits(value))
		}
	}
	column(boundsColumn).SetFloats(row, p.Bounds)
	column(bucketsColumnOf(p.Flags)).SetList(row, p.Buckets)
	column(quantilesColumn).SetFloats(row, p.Quantiles)
	w.listBytes += 8 * (len(p.Bounds) + len(p.Buckets) + len(p.Quantiles))
	if kind == schema.ExponentialHistogram {
		for i, value := range [...]int32{p.Scale, p.Negative.Offset, p.Negative.Width, p.Positive.Offset} {
			column(scaleColumn+i).Set(row, int64(value))
		}
	}
}

func bucketsColumnOf(flags schema.Flags) int {
	if flags&schema.Float != 0 {
		return floatBucketsColumn
	}
	return bucketsColumn
}

func (w *writer) endGroup() {
	w.columns.EndGroup()
	w.extents, w.listBytes = append(w.extents, w.open), 0
}

// flush stores the open file, if it has rows.
func (w *writer) flush(ctx context.Context) error {
	if w.file.Rows == 0 {
		return nil
	}
	if w.columns.GroupRows() > 0 {
		w.endGroup()
	}
	content, err := w.columns.Finish(encodeExtents(w.extents))
	if err != nil {
		return err
	}
	file := w.file
	file.Key, file.Bytes = w.table.key(fmt.Sprintf("%s%s-%016x.parquet", dataFolder, w.layer, rand.Uint64())), int64(len(content))
	w.file, w.extents, w.hasWritten = File{}, w.extents[:0], true
	if err := w.lake.put(ctx, file.Key, content, true); err != nil {
		return err
	}
	w.lake.meter.written.Add(float64(file.Bytes))
	w.added = append(w.added, file)
	return nil
}
