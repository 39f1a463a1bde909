package hot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	rows "gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// notStaged leaves out the series that are never hot, whose metadata may be most of all.
var notStaged = fmt.Sprintf("NOT match(project, '#(%s|%s|%s)$')", schema.Raw, schema.Discarded, schema.Copied)

// Refill reads the window from ClickHouse, which must have all that was
// acknowledged before the store began. It goes back an hour at a time, and the
// store answers for each as soon as it is in. After an error it may run again.
func (s *Store) Refill(ctx context.Context, db storage.Runner) error {
	s.refilling.Lock()
	defer s.refilling.Unlock()
	return (&refill{Store: s, db: db, filled: &s.filled, ours: notStaged}).run(ctx)
}

func (r *refill) run(ctx context.Context) error {
	r.firstHour, r.catalogs = r.floor.get().Hour(), map[string]*catalog{}
	if r.ourProjects = r.ours; r.cfg.Held != nil {
		r.narrow(r.cfg.Held())
	}
	hours, err := r.hours(ctx)
	if err == nil {
		err = r.readCatalogs(ctx)
	}
	if err == nil {
		err = r.noteOlderExemplars(ctx)
	}
	if err != nil {
		return err
	}
	for _, hour := range hours {
		for _, table := range [...]string{schema.PointsTable, schema.DistributionsTable} {
			if err := r.readPoints(ctx, table, hour); err != nil {
				return err
			}
		}
		if err := r.readExemplars(ctx, hour); err != nil {
			return err
		}
		r.filled.lower(hour.Start())
	}
	r.filled.set(Always)
	return nil
}

// narrow keeps a refill to some resources.
func (r *refill) narrow(held map[schema.Project][]uint64) {
	var projects proto.ColStr
	var resources proto.ColUInt64
	for project, own := range held {
		projects.Append(project.String())
		resources = append(resources, own...)
	}
	r.tables = []storage.Block{
		{Table: "held_projects", Columns: proto.Input{{Name: "project", Data: &projects}}},
		{Table: "held_resources", Columns: proto.Input{{Name: "low", Data: &resources}}},
	}
	r.ourProjects += " AND project IN held_projects"
	r.ours = r.ourProjects + " AND toUInt64(resource_id) IN held_resources"
}

type refill struct {
	*Store
	db storage.Runner
	// ours is the condition on the rows to read, and filled is how far back they are in.
	ours       string
	parameters map[string]any
	tables     []storage.Block
	// ourProjects is as much of ours as applies to a table without resources.
	ourProjects string
	filled      *moment
	firstHour   schema.Hour
	catalogs    map[string]*catalog
}

// catalog is what ClickHouse says of a project. It is the source of the row that is being read.
type catalog struct {
	*project
	metrics         map[schema.MetricID]*index.Metric
	resources, sets map[schema.SetID]labels.Labels

	metricID               schema.MetricID
	resourceID, attributes schema.SetID
}

func (c *catalog) metric() *index.Metric     { return c.metrics[c.metricID] }
func (*catalog) description() ([]byte, bool) { return nil, false }
func (c *catalog) own() *index.Set           { return index.NewSet(c.attributes, c.sets[c.attributes]) }
func (c *catalog) resource() *index.Set {
	return index.NewResource(c.resourceID, c.resources[c.resourceID])
}

func (r *refill) each(ctx context.Context, sql string, onRow func(i int) error, columns ...proto.ColResult) error {
	// One thread leaves the other cores to writes and queries, and small blocks bound the memory.
	settings := map[string]string{"max_threads": "1", "max_block_size": "2048"}
	return storage.EachRow(ctx, r.db, storage.Statement{SQL: sql, Parameters: r.parameters, Tables: r.tables, Settings: settings}, onRow, columns...)
}

// hours returns those that have points or exemplars and are not filled yet, the latest first.
func (r *refill) hours(ctx context.Context) (hours []schema.Hour, err error) {
	var hour proto.ColInt32
	var ofTables []string
	for _, table := range [...]string{schema.PointsTable, schema.DistributionsTable, schema.ExemplarsTable} {
		ofTables = append(ofTables, fmt.Sprintf("SELECT DISTINCT hour FROM %s WHERE %s AND hour >= %d", table, r.ours, r.firstHour))
	}
	err = r.each(ctx, strings.Join(ofTables, " UNION DISTINCT "), func(i int) error {
		if schema.Hour(hour[i]).Start() < r.filled.get() {
			hours = append(hours, schema.Hour(hour[i]))
		}
		return nil
	}, &hour)
	slices.Sort(hours)
	slices.Reverse(hours)
	return hours, err
}

func (r *refill) readCatalogs(ctx context.Context) error {
	var (
		project    proto.ColStr
		earliest   proto.ColInt64
		id         proto.ColUInt128
		attributes = rows.NewAttributes()
		metrics    rows.Metrics
	)
	err := r.each(ctx, "SELECT CAST(project AS String), min(earliest) FROM resources WHERE "+r.ours+" GROUP BY project", func(i int) error {
		name, err := schema.ParseStored(project.Row(i))
		if err != nil {
			return err
		}
		c := &catalog{
			project: r.findOrAdd(name), metrics: map[schema.MetricID]*index.Metric{},
			resources: map[schema.SetID]labels.Labels{}, sets: map[schema.SetID]labels.Labels{},
		}
		c.earliest.lower(schema.UnixMilli(earliest[i]))
		r.catalogs[name.String()] = c
		return nil
	}, &project, &earliest)
	read := func(columns, table, key string, onRow func(c *catalog, i int), results ...proto.ColResult) {
		if err != nil {
			return
		}
		ours := r.ours
		if table == schema.MetricsTable {
			ours = r.ourProjects
		}
		err = r.each(ctx, fmt.Sprintf("SELECT CAST(project AS String), %s FROM %s WHERE %s AND day >= %d LIMIT 1 BY project, %s",
			columns, table, ours, r.floor.get().Hour().Day(), key), func(i int) error {
			if c := r.catalogs[string(project.RowBytes(i))]; c != nil {
				onRow(c, i)
			}
			return nil
		}, append([]proto.ColResult{&project}, results...)...)
	}
	read(rows.MetricsSQL, schema.MetricsTable, "metric_id", func(c *catalog, i int) {
		m := metrics.Row(i)
		c.metrics[m.ID] = m
	}, metrics.Results()...)
	read("resource_id, "+rows.AttributesSQL, schema.ResourcesTable, "resource_id", func(c *catalog, i int) {
		c.resources[storage.SetID(id[i])] = attributes.Row(i)
	}, &id, attributes.Keys, attributes.Values)
	read("attributes_id, "+rows.AttributesSQL, schema.SeriesTable, "attributes_id", func(c *catalog, i int) {
		c.sets[storage.SetID(id[i])] = attributes.Row(i)
	}, &id, attributes.Keys, attributes.Values)
	return err
}

func (r *refill) readPoints(ctx context.Context, table string, hour schema.Hour) error {
	var (
		project              proto.ColStr
		metric               proto.ColUInt64
		resource, attributes proto.ColUInt128
		points               = rows.NewPoints(table)
		batch                = series.NewBatch()
	)
	defer batch.Release()
	sql := fmt.Sprintf("SELECT CAST(project AS String), metric_id, resource_id, attributes_id, %s FROM %s WHERE %s AND hour = %d", points.SQL, table, r.ours, hour)
	return r.each(ctx, sql, func(i int) error {
		c := r.catalogs[string(project.RowBytes(i))]
		if c == nil {
			return nil
		}
		c.metricID, c.resourceID, c.attributes = schema.MetricID(metric[i]), storage.SetID(resource[i]), storage.SetID(attributes[i])
		_, hasResource := c.resources[c.resourceID]
		// What is newer than the catalog came through the store.
		if _, hasSet := c.sets[c.attributes]; !hasSet || !hasResource || c.metric() == nil {
			return nil
		}
		w := r.writer(c.project, c)
		defer w.close()
		batch.Reset()
		batch.AddRow(0, points.Row(i, c.metric().Type), w.floor, Never)
		batch.Sort(1)
		runs, _ := batch.Of(0)
		for _, run := range runs {
			c.latest.raise(run.Last())
			for _, p := range run.Points() {
				w.add(c.resourceID, c.metricID, c.attributes, *p)
			}
		}
		return nil
	}, append([]proto.ColResult{&project, &metric, &resource, &attributes}, points.Results...)...)
}

// noteOlderExemplars keeps the store from answering for all time where only an exemplar is older than the window.
func (r *refill) noteOlderExemplars(ctx context.Context) error {
	var (
		project proto.ColStr
		hour    proto.ColInt32
	)
	// Days in the object store are not read, so that its outage does not keep the store empty.
	var day proto.ColInt32
	firstLocal := (-schema.QueryLimit).Hour()
	err := storage.EachRow(ctx, r.db, storage.Statement{EachShard: true, SQL: fmt.Sprintf(`SELECT DISTINCT toInt32(partition_id) FROM system.parts WHERE database = currentDatabase() AND table = '%s' AND active
		AND disk_name IN (SELECT name FROM system.disks WHERE is_remote)`, schema.ExemplarsTable)}, func(i int) error {
		r.unread.lower(schema.Hour(day[i] * 24).Start())
		firstLocal = max(firstLocal, schema.Hour((day[i]+1)*24))
		return nil
	}, &day)
	if err != nil {
		return err
	}
	sql := fmt.Sprintf("SELECT CAST(project AS String), min(hour) FROM %s WHERE %s AND hour >= %d AND hour < %d GROUP BY project", schema.ExemplarsTable, r.ours, firstLocal, r.firstHour)
	return r.each(ctx, sql, func(i int) error {
		name, err := schema.ParseStored(project.Row(i))
		if err == nil {
			r.findOrAdd(name).earliest.lower(schema.Hour(hour[i]).Start())
		}
		return err
	}, &project, &hour)
}

func (r *refill) readExemplars(ctx context.Context, hour schema.Hour) error {
	var (
		project              proto.ColStr
		metric               proto.ColUInt64
		resource, attributes proto.ColUInt128
		exemplars            = rows.NewExemplars()
		// An exemplar may come before its project has any point, and so any catalog.
		lastName string
		owner    = noProject
	)
	sql := fmt.Sprintf("SELECT CAST(project AS String), metric_id, resource_id, attributes_id, %s FROM %s WHERE %s AND hour = %d", rows.ExemplarsSQL, schema.ExemplarsTable, r.ours, hour)
	return r.each(ctx, sql, func(i int) error {
		if string(project.RowBytes(i)) != lastName {
			name, err := schema.ParseStored(project.Row(i))
			if err != nil {
				return err
			}
			lastName, owner = name.String(), r.findOrAdd(name)
		}
		w := r.writer(owner, nil)
		defer w.close()
		w.addExemplars(storage.SeriesID(metric[i], resource[i], attributes[i]), *exemplars.Row(i))
		return nil
	}, append([]proto.ColResult{&project, &metric, &resource, &attributes}, exemplars.Results()...)...)
}
