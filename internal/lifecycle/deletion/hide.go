package deletion

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/ingester/active"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// hide applies a tombstone, in the upkeep's turn. The choice is nil unless this is the first try.
func (d *Deleter) hide(ctx context.Context, t *tombstone, c *choice) (err error) {
	isFirst := c != nil
	if !isFirst && !t.Chosen {
		c, err = d.choose(ctx, t, false)
	} else if !isFirst {
		err = d.Ingester.Settle(ctx, t.Project)
	}
	if err == nil && !t.Chosen {
		err = d.record(ctx, t, c)
	}
	if err != nil {
		return err
	}
	s := d.scopeOf(t)
	// The first list is the delete's own, and the others are those of its cuts.
	lists := make([]map[schema.SeriesID]bool, 1+len(t.Cuts))
	lists[0], err = s.listed(ctx, t.ID)
	for i := 0; err == nil && i < len(t.Cuts); i++ {
		lists[1+i], err = s.listed(ctx, t.cutID(i))
	}
	if err != nil {
		return err
	}
	if metrics := d.affected(s, lists); len(metrics) == 0 {
		err = d.hideEverywhere(ctx, s, lists, isFirst)
	} else {
		// Rebuild would mark all of the range, of which a delete mostly changes little.
		err = d.Aggregator.Rebuild(ctx, t.Project, metrics, noSpan.From, noSpan.To, func() error {
			if err := d.hideEverywhere(ctx, s, lists, isFirst); err != nil {
				return err
			}
			return d.touch(ctx, s, metrics, lists[1:])
		})
		if err == nil {
			err = d.rebuild(ctx, t, metrics)
		}
	}
	if err != nil {
		return err
	}
	t.State, t.Error = Hidden, ""
	return d.save(t)
}

func (d *Deleter) hideEverywhere(ctx context.Context, s *scope, lists []map[schema.SeriesID]bool, isFirst bool) (err error) {
	var applied []*scope
	takesSent := len(lists[0]) > 0 || s.isEverySeries()
	if takesSent {
		applied, err = d.hideSent(ctx, s, lists[0], isFirst)
	}
	for i := 0; err == nil && i < len(s.Cuts); i++ {
		var sides *scope
		if sides, err = d.hideCut(ctx, s.tombstone, i, lists[1+i]); sides != nil {
			applied = append(applied, sides)
		}
	}
	if err == nil && len(applied) > 0 {
		err = d.hideMetrics(ctx, s, applied)
	}
	if err != nil {
		return err
	}
	for _, c := range s.Cuts {
		for _, side := range schema.AggregateSides {
			if err := d.Ingester.ForgetHot(ctx, s.Project.At(side), c.To); err != nil {
				return err
			}
		}
	}
	if takesSent {
		d.forgetActive(s, lists[0])
		return d.Ingester.ForgetHot(ctx, s.Project, s.to)
	}
	return nil
}

// hideSent takes the points as they were sent, wherever they lie. It returns the scopes that it has applied.
func (d *Deleter) hideSent(ctx context.Context, s *scope, chosen map[schema.SeriesID]bool, isFirst bool) ([]*scope, error) {
	if err := d.noteChains(ctx, s); err != nil {
		return nil, err
	}
	if err := d.hideStored(ctx, s, chosen, isFirst); err != nil {
		return nil, err
	}
	if err := d.hideInLake(ctx, s, chosen); err != nil {
		return nil, err
	}
	staged, err := s.present(ctx, schema.StagedSides)
	if staged == nil {
		return []*scope{s}, err
	}
	return []*scope{s, staged}, d.hideStaged(ctx, staged)
}

// hideStored is for the main store, or sides of aggregates.
func (d *Deleter) hideStored(ctx context.Context, s *scope, chosen map[schema.SeriesID]bool, isFirst bool) error {
	// The rollups of whole hours just lose the series. After the first try they may also hold later writes.
	hours, stale := schema.HoursBetween(s.from, s.to), s.cut()
	if !isFirst {
		stale = hours
	}
	var changes []coverage.Change
	for _, side := range s.stored {
		changes = append(changes, coverage.Change{Project: side, Hours: stale, Removes: true}, coverage.Change{Project: side, Hours: hours, Removes: true, KeepsRollups: true})
	}
	done, err := d.Book.Change(ctx, changes)
	if err != nil {
		return err
	}
	defer done()
	defer d.Book.Describe(s.stored...)
	err = s.eachSide(func(one *scope) error {
		days, err := one.days(ctx, "SELECT DISTINCT day FROM rollups WHERE $ofSeries AND $inDays")
		for i := 0; err == nil && i < len(days); i++ {
			err = d.Roller.Rewrite(ctx, one.side, days[i], func(id schema.SeriesID) schema.DayMask {
				if chosen[id] || s.isEverySeries() {
					return hours.Of(days[i])
				}
				return 0
			})
		}
		return err
	})
	for i := 0; err == nil && i < len(pointTables); i++ {
		err = s.hidePoints(ctx, pointTables[i])
	}
	if err == nil {
		err = s.hideExemplars(ctx)
	}
	if err != nil {
		return err
	}
	return d.hideStoredMetadata(ctx, s)
}

func (s *scope) hideExemplars(ctx context.Context) error {
	return s.drop(ctx, schema.ExemplarsTable, fmt.Sprintf("$ofSeries AND $inHours AND time BETWEEN %d AND %d", s.from.Nano(), (s.to+1).Nano()-1))
}

// reach fails if some of the range lies in a bucket that is away, or the disk is too full. A tombstone would then stop the project's reads.
func (d *Deleter) reach(ctx context.Context, t *tombstone) error {
	s := d.scopeOf(t).on(schema.Sides...)
	err := d.Lake.Reach(ctx, t.Project, s.from, s.to)
	for i := 0; err == nil && i < len(schema.PointTables); i++ {
		_, err = s.days(ctx, fmt.Sprintf("SELECT toInt32(sum(generation) %% 2) FROM %s WHERE $ours AND $inHours", schema.PointTables[i]))
		if err == nil {
			err = storage.CheckRoom(ctx, s.db, schema.PointTables[i])
		}
	}
	return err
}

// The columns of points that have one element for each, or are empty.
var (
	pointLanes        = []string{"times", "values", "nanos", "spans"}
	distributionLanes = []string{"digests", "sums", "mins", "maxes", "widths", "scales", "negative_offsets", "negative_widths", "positive_offsets"}
)

// hidePoints drops whole hours, after it has inserted anew what survives of those that the range cuts. Twins are harmless.
func (s *scope) hidePoints(ctx context.Context, table string) error {
	names := strings.Split("project, hour, start, flags, form, "+seriesKey, ", ")
	values := append([]string{}, names...)
	add := func(name, value string) { names, values = append(names, name), append(values, value) }
	filter := func(kept string, lanes ...string) {
		for _, lane := range lanes {
			add(lane, fmt.Sprintf("arrayFilter((x, k) -> k, %s, arrayResize(%s, length(%[1]s)))", lane, kept))
		}
	}
	add("generation", "$generation")
	if filter("kept", pointLanes...); table == schema.DistributionsTable {
		const repeated = "arrayFlatten(arrayMap((k, n) -> arrayWithConstant(n, k), kept, %s))"
		add("bounds", "bounds")
		filter("kept", distributionLanes...)
		filter(fmt.Sprintf(repeated, "arrayResize(widths, length(times))"), "buckets")
		filter(fmt.Sprintf(repeated, "arrayWithConstant(length(times), intDiv(length(quantiles), length(times)))"), "quantiles")
	}
	if s.side.Side().IsStaged() {
		// In its own round, it is exported and dropped as it would have been.
		table = schema.StagingTableOf(table)
		add("round", "round")
	}
	for _, span := range s.cut() {
		err := s.run(ctx, `INSERT INTO %s (%s) WITH arrayMap(t -> toUInt8(NOT (t + $hourStart $inRange)), times) AS kept
			SELECT %s FROM %[1]s WHERE $ofSeries AND $older AND hour BETWEEN %[4]d AND %d AND has(kept, 1)`,
			table, strings.Join(names, ", "), strings.Join(values, ", "), span.First, span.End-1)
		if err != nil {
			return fmt.Errorf("keep the rest of an hour of %s: %w", table, err)
		}
	}
	return s.drop(ctx, table, "$ofSeries AND $inHours")
}

func (d *Deleter) forgetActive(s *scope, chosen map[schema.SeriesID]bool) {
	// A series stays active if it may have a recent point left.
	if now := schema.UnixMilli(s.Created.UnixMilli()); s.to < now-schema.UnixMilli(endSlack.Milliseconds()) || s.from > now-schema.UnixMilli(active.Window.Milliseconds()) {
		return
	}
	var keys []entry.SeriesKey
	for id := range chosen {
		keys = append(keys, entry.KeyOf(id))
	}
	d.Ingester.ForgetActive(s.Project, keys)
}

// endSlack lets an end that its caller meant as now count so.
const endSlack = time.Minute
