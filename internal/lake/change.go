package lake

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/columnar"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Change is files to add to a table and to take from it, all at once. After an error it can only be closed.
// Only one change of a table at a time may append or delete.
type Change struct {
	lake  *Lake
	table *table
	// base is the table when the change began.
	base           *state
	added, removed []File
	// operation is Iceberg's name for it.
	operation  string
	appended   int64
	hasWritten bool
	columns    *columnar.Writer
}

// Begin returns a change, which the caller must close. Until then no file of the table is removed.
func (l *Lake) Begin(ctx context.Context, project schema.Project) (*Change, error) {
	c := &Change{lake: l, table: l.table(project), operation: "append"}
	return c, c.table.inTurn(ctx, func() error {
		s, err := l.read(ctx, c.table)
		if err == nil {
			c.base = s
			c.table.changes++
		}
		return err
	})
}

// Close leaves what was not committed to a later Tidy.
func (c *Change) Close() {
	_ = c.table.inTurn(context.Background(), func() error { // Nothing here can fail.
		c.table.changes--
		c.table.isTidy = c.table.isTidy && !c.hasWritten
		return nil
	})
}

// Commit makes the change durable, and then visible to reads. If it fails, the change may or may not have been made.
func (c *Change) Commit(ctx context.Context) error {
	err := c.table.inTurn(ctx, func() error { return c.lake.commit(ctx, c.table, c.operation, c.added, c.removed) })
	if err == nil {
		c.lake.meter.appended.Add(float64(c.appended))
	}
	return err
}

// Append adds the points that the table does not have yet. The source gives each series once, in the order of their
// ids, with points of one hour. Its series are changed, and are not kept.
func (c *Change) Append(ctx context.Context, hour schema.Hour, source func(each func(*Series) error) error) error {
	if err := c.create(ctx); err != nil {
		return err
	}
	if c.lake.InUse != nil {
		if err := c.lake.InUse(); err != nil {
			return err
		}
	}
	from, to := hour.Start(), (hour+1).Start()-1
	sortByHour(c.added)
	stored, err := c.lake.cursorsOf(ctx, slices.Concat(overlapping(c.base.files, from, to), overlapping(c.added, from, to)), false)
	if err != nil {
		return err
	}
	defer stored.close()
	w, isFirst := c.newWriter(newLayer(hour)), true
	var known Series
	err = source(func(s *Series) error {
		if len(s.points) == 0 {
			return nil
		}
		s.sort()
		first, last := s.span()
		if first < from || last > to || !isFirst && s.Compare(known.SeriesID) <= 0 {
			return fmt.Errorf("a series of %q came out of order, or with points of another time", s.Metric.Name)
		}
		known.Clear()
		known.SeriesID, known.Metric.Type, isFirst = s.SeriesID, s.Metric.Type, false
		for _, layer := range stored {
			if err := layer.take(ctx, &known, first, last); err != nil {
				return err
			}
		}
		known.sort()
		s.dropTwins(known.points)
		c.appended += int64(len(s.points))
		return w.add(ctx, s)
	})
	if err != nil {
		return err
	}
	return w.flush(ctx)
}

// create gives a table its first version before any data, so that data without one is known for damage.
func (c *Change) create(ctx context.Context) error {
	return c.table.inTurn(ctx, func() error {
		s, err := c.lake.read(ctx, c.table)
		if err != nil || s.version > 0 {
			return err
		}
		c.table.unsure = true
		return c.lake.commit(ctx, c.table, c.operation, nil, nil)
	})
}

// rewrite replaces files of one hour by a layer of their series, as an edit leaves them.
func (c *Change) rewrite(ctx context.Context, files []File, layer string, edit func(*Series)) error {
	all, err := c.lake.cursorsOf(ctx, files, true)
	if err != nil {
		return err
	}
	defer all.close()
	w := c.newWriter(layer)
	err = all.scan(ctx, func(s *Series) error {
		edit(s)
		return w.add(ctx, s)
	})
	if err != nil {
		return err
	}
	c.removed = append(c.removed, files...)
	return w.flush(ctx)
}
