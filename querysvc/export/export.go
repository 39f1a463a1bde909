// Package export writes a project's points as OTLP, a day at a time and a batch of series at a time.
package export

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/otlpfile"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/promstore"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ErrRefused marks an export that cannot be made as it was asked for.
var ErrRefused = errors.New("this cannot be exported")

// Export is one. Its Horizons must be those of the moment, as it may outlast some of its points.
type Export struct {
	execute.Source
	Request
	Project schema.Project

	// metrics are those that the selectors name, and takes tests their series. It is nil without selectors.
	metrics  map[schema.MetricID]*index.Metric
	takes    func(*index.Series) (bool, error)
	warnings []string
	out      encoder
	exemplars
	rebased rebased
	// batchSeries is how many are loaded together.
	batchSeries int
	// isFromHorizon says that the first day is only what happened to be left of it.
	isFromHorizon bool
}

// Run hands each message to write, which must not keep it. The first comes only once the request is known to be good.
func (e *Export) Run(ctx context.Context, write func(message []byte) error) error {
	e.out.write, e.batchSeries, e.exemplars = write, firstBatchSeries, newExemplars()
	horizons, asked := e.Horizons(e.Project), e.From
	e.From, e.isFromHorizon = max(e.From, horizons.Points), e.From < horizons.Points
	// This side shows all that senders gave.
	all := plan.Scan{Project: e.Project, From: max(asked, horizons.Earliest()), To: e.To}
	if e.Aggregates.Book(e.Project) != nil {
		all.Project = e.Project.At(schema.Discarded)
	}
	if err := e.Sync(ctx, all.Project, schema.QueryLimit); err != nil {
		return err
	}
	if err := e.chooseMetrics(ctx, all); err != nil {
		return err
	}
	if err := e.checkGaps(ctx, all); err != nil {
		return err
	}
	if err := write(otlpfile.Note{Mark: otlpfile.Begin}.Message()); err != nil {
		return err
	}
	if err := e.writeFamilies(ctx, horizons.Earliest()); err != nil {
		return err
	}
	if err := e.writeSides(ctx); err != nil {
		return err
	}
	e.warnings = slices.Concat(e.warnings, e.leftOver(), e.rebased.warnings())
	return write(otlpfile.Note{Mark: otlpfile.End, Points: e.out.written, Warnings: e.warnings}.Message())
}

// metricBytes is about the memory of a metric beside its texts.
const metricBytes = 256

func (e *Export) chooseMetrics(ctx context.Context, all plan.Scan) (err error) {
	known := map[schema.MetricID]*index.Metric{}
	for _, m := range e.Aggregates.Metrics(e.Project, nil) {
		known[m.ID] = m.Metric // Only its aggregate may be left.
	}
	var columns stored.Metrics
	err = storage.EachRow(ctx, e.ClickHouse, all.Metrics(nil), func(i int) error {
		m := columns.Row(i)
		known[m.ID] = m
		return e.Turn.Memory(metricBytes + 2*int64(len(m.Name)))
	}, columns.Results()...)
	if e.metrics = known; err != nil || len(e.Match) == 0 {
		return err
	}
	var named []*index.Metric
	if named, e.takes, err = promstore.SelectWhole(e.Match, slices.Collect(maps.Values(known))); err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	clear(e.metrics)
	for _, m := range named {
		e.metrics[m.ID] = m
	}
	return nil
}

// checkGaps refuses a range of which something is left that queries see and that is not points, unless that is allowed.
func (e *Export) checkGaps(ctx context.Context, all plan.Scan) error {
	expired, isRolled := plan.Scan{From: all.From, To: min(all.To, e.From-1)}, false
	for _, expired.Project = range []schema.Project{e.Project, e.Project.At(schema.Sums)} {
		if expired.From > expired.To || len(e.metrics) == 0 {
			break
		}
		err := e.Each(ctx, expired.AnyReported(slices.Collect(maps.Keys(e.metrics))), func(int) { isRolled = true }, new(proto.ColInt32))
		if err != nil {
			return err
		}
	}
	if isRolled {
		e.warnings = append(e.warnings, fmt.Sprintf("the points before %s have expired, and OTLP has no form for the hourly rollups that are left of them",
			e.From.Nano().RFC3339()))
	}
	var names []string
	for _, m := range e.aggregated(schema.Discarded, all.From, all.To) {
		names = append(names, fmt.Sprintf("%.200q", m.Name))
	}
	if slices.Sort(names); len(names) > 0 {
		const listed = 5
		if len(names) > listed {
			names = append(names[:listed], fmt.Sprintf("and %d more", len(names)-listed))
		}
		e.warnings = append(e.warnings, "a rule with discard_raw keeps only the aggregate of "+strings.Join(names, ", ")+", and not the points that it took")
	}
	if len(e.warnings) > 0 && !e.AllowsPartial {
		return fmt.Errorf("%w whole: %s. Leave that out of the range or the selectors, or allow a partial export (--partial)", ErrRefused, strings.Join(e.warnings, "; "))
	}
	return nil
}

// aggregated returns the chosen metrics that may have points of some time on a staged side.
func (e *Export) aggregated(side schema.Side, from, to schema.UnixMilli) []*aggregation.Metric {
	return slices.DeleteFunc(e.Aggregates.Having(e.Project, nil, side, from, to), func(m *aggregation.Metric) bool { return e.metrics[m.ID] == nil })
}

// writeFamilies takes those of all of retention, as they go by when they were sent and not by any point's time.
func (e *Export) writeFamilies(ctx context.Context, since schema.UnixMilli) error {
	named := map[string]bool{}
	for _, m := range e.metrics {
		if m.Naming == index.AsSent {
			named[m.Name], named[schema.WithoutSuffix(m.Name)] = true, true
		}
	}
	var (
		name, kind, unit, help proto.ColStr
		all                    []schema.Family
	)
	defer e.Turn.Rewind(e.Turn.Mark())
	err := storage.EachRow(ctx, e.ClickHouse, plan.Scan{Project: e.Project, From: since, To: schema.QueryLimit}.Families(), func(i int) error {
		if len(e.Match) > 0 && !named[name.Row(i)] {
			return nil
		}
		all = append(all, schema.Family{Name: []byte(name.Row(i)), Type: []byte(kind.Row(i)), Unit: []byte(unit.Row(i)), Help: []byte(help.Row(i))})
		return e.Turn.Memory(metricBytes + int64(len(help.RowBytes(i))))
	}, &name, &kind, &unit, &help)
	for i := 0; err == nil && i < len(all); i++ {
		err = e.out.addFamily(&all[i])
	}
	if err != nil {
		return err
	}
	return e.out.flush()
}

// side is the metrics that are read from one of the project's stores.
type side struct {
	plan.Scan
	metrics []schema.MetricID
}

// writeSides goes through the days in order, which is the cheapest for whoever imports them.
func (e *Export) writeSides(ctx context.Context) error {
	if e.From > e.To {
		return nil
	}
	main := side{Scan: plan.Scan{Project: e.Project, From: e.From, To: e.To}}
	raw := side{Scan: plan.Scan{Project: e.Project.At(schema.Raw), From: e.From, To: e.To}}
	isRaw := aggregation.IDs(e.aggregated(schema.Raw, e.From, e.To))
	for id := range e.metrics {
		if isRaw[id] {
			raw.metrics = append(raw.metrics, id)
		} else {
			main.metrics = append(main.metrics, id)
		}
	}
	sidesOf := map[schema.Day][]side{}
	for _, s := range []side{main, raw} {
		if len(s.metrics) == 0 {
			continue
		}
		var day proto.ColInt32
		err := storage.EachRow(ctx, e.ClickHouse, s.ReportedDays(s.metrics), func(i int) error {
			sidesOf[schema.Day(day[i])] = append(sidesOf[schema.Day(day[i])], s.on(schema.Day(day[i])))
			return nil
		}, &day)
		if err == nil {
			err = e.CheckWhole(s.Project, s.From-1, s.To)
		}
		if err == nil {
			err = e.findStrays(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	for _, day := range slices.Sorted(maps.Keys(sidesOf)) {
		for _, s := range sidesOf[day] {
			if err := e.writeDay(ctx, s); err != nil {
				return err
			}
		}
		// A day's points are dropped only once all of it has expired.
		mayExpire := e.isFromHorizon && day == e.From.Hour().Day()
		if !mayExpire && e.Horizons(e.Project).Points >= (day+1).FirstHour().Start() {
			return fmt.Errorf("%w: the points before %s expired while they were read: begin later, or lengthen the retention",
				ErrRefused, (day + 1).FirstHour().Start().Nano().RFC3339())
		}
	}
	return nil
}

func (s side) on(day schema.Day) side {
	s.From, s.To = max(s.From, day.FirstHour().Start()), min(s.To, (day+1).FirstHour().Start()-1)
	return s
}
