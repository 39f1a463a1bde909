package export

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Past maxDescribed bytes all is forgotten, and asked for again as it is needed. Each entry counts as entryBytes more.
const maxDescribed, entryBytes = 128 << 20, 96

// descriptions has what the metadata tables say of the series that an export has met.
type descriptions struct {
	db      storage.Runner
	side    schema.Project
	metrics map[schema.MetricID]*lake.Metric
	// sets has JSON objects. Like metrics, it has nil for what was asked for and not found.
	sets  map[schema.SetID][]byte
	bytes int
	day   schema.Day
}

func newDescriptions(db storage.Runner, side schema.Project) *descriptions {
	return &descriptions{db: db, side: side, metrics: map[schema.MetricID]*lake.Metric{}, sets: map[schema.SetID][]byte{}}
}

// describe fills a series in, and reports whether all of it was known.
func (d *descriptions) describe(s *lake.Series) bool {
	metric := d.metrics[s.SeriesID.Metric]
	if metric == nil {
		return false
	}
	s.Metric, s.ResourceJSON, s.AttributesJSON = *metric, d.sets[s.Resource], d.sets[s.Attributes]
	return s.ResourceJSON != nil && s.AttributesJSON != nil
}

// learn asks for what it lacks of a block's series. A fleet's share a few sets, so one series stands for all of a set.
func (d *descriptions) learn(ctx context.Context, day schema.Day, block *keys) error {
	if d.bytes > maxDescribed || day != d.day {
		clear(d.metrics)
		clear(d.sets)
		d.bytes, d.day = 0, day
	}
	var (
		lacksMetric bool
		resources   proto.ColUInt128
		series      keys
	)
	for i := range block.metric {
		id := block.at(i)
		if (i == 0 || block.metric[i] != block.metric[i-1]) && reserve(d.metrics, id.Metric) {
			lacksMetric = true
		}
		if (i == 0 || block.resource[i] != block.resource[i-1]) && reserve(d.sets, id.Resource) {
			resources.Append(block.resource[i])
		}
		if reserve(d.sets, id.Attributes) {
			series.metric.Append(block.metric[i])
			series.resource.Append(block.resource[i])
			series.attributes.Append(block.attributes[i])
		}
	}
	d.bytes += entryBytes * (len(resources) + len(series.metric))
	if lacksMetric {
		if err := d.readMetrics(ctx); err != nil {
			return err
		}
	}
	if err := d.readSets(ctx, schema.ResourcesTable, proto.Input{{Name: "resource_id", Data: &resources}}); err != nil {
		return err
	}
	return d.readSets(ctx, schema.SeriesTable, proto.Input{
		{Name: "metric_id", Data: &series.metric}, {Name: "resource_id", Data: &series.resource}, {Name: "attributes_id", Data: &series.attributes},
	})
}

func reserve[K comparable, V any](known map[K]V, key K) (isNew bool) {
	_, found := known[key]
	if !found {
		known[key] = *new(V)
	}
	return !found
}

func (d *descriptions) statement(columns, table string) storage.Statement {
	return storage.Statement{
		SQL:        "SELECT " + columns + " FROM " + table + " WHERE project = {side:String} AND day = {day:Int32}",
		Parameters: map[string]any{"side": d.side, "day": d.day}, Settings: map[string]string{"max_threads": "1"},
	}
}

// readMetrics reads all of the day's, which are few.
func (d *descriptions) readMetrics(ctx context.Context) error {
	var rows stored.Metrics
	text := func(s string) []byte { return []byte(strings.ToValidUTF8(s, "\uFFFD")) }
	return storage.EachRow(ctx, d.db, d.statement("DISTINCT "+stored.MetricsSQL, schema.MetricsTable), func(i int) error {
		if m := rows.Row(i); d.metrics[m.ID] == nil {
			d.metrics[m.ID] = &lake.Metric{Type: m.Type, Name: text(m.Name), PrometheusName: text(m.PrometheusName), Unit: text(m.Unit)}
		}
		return nil
	}, rows.Results()...)
}

// size is about the memory of all that is known.
func (d *descriptions) size() int { return d.bytes + 3*entryBytes*len(d.metrics) }

// readSets reads the rows of a table that have one of the wanted keys, whose last column is the set's id.
func (d *descriptions) readSets(ctx context.Context, table string, wanted proto.Input) error {
	if wanted[0].Data.Rows() == 0 {
		return nil
	}
	var key []string
	for _, column := range wanted {
		key = append(key, column.Name)
	}
	statement := d.statement(key[len(key)-1]+", "+stored.AttributesSQL, table)
	statement.SQL, statement.Tables = statement.SQL+" AND ("+strings.Join(key, ", ")+") IN wanted", []storage.Block{{Table: "wanted", Columns: wanted}}
	var id proto.ColUInt128
	rows := stored.NewAttributes()
	return storage.EachRow(ctx, d.db, statement, func(i int) error {
		object, values := map[string]string{}, rows.Values.Row(i)
		for at, key := range rows.Keys.Row(i) {
			object[key] = values[at]
		}
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err := encoder.Encode(object)
		d.sets[storage.SetID(id[i])], d.bytes = bytes.TrimSpace(text.Bytes()), d.bytes+text.Cap()
		return err
	}, &id, rows.Keys, rows.Values)
}
