package lake

import (
	"context"
	"errors"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Delete rewrites the files that have points of some series from one time to another, without those. Reads see all
// of that or none. With takes nil it takes every series. The old files go with a later Tidy.
// If no file overlaps that time, it does I/O only to undo a commit that failed and yet may have such points.
func (l *Lake) Delete(ctx context.Context, project schema.Project, takes func(schema.SeriesID) bool, from, to schema.UnixMilli) error {
	if l.lacks(project) {
		return nil
	}
	for {
		if err := l.tryDelete(ctx, project, takes, from, to); !errors.Is(err, ErrOvertaken) {
			return err
		}
	}
}

func (l *Lake) tryDelete(ctx context.Context, project schema.Project, takes func(schema.SeriesID) bool, from, to schema.UnixMilli) error {
	c, err := l.Begin(ctx, project)
	if err != nil {
		return err
	}
	defer c.Close()
	c.operation = "delete"
	for _, f := range overlapping(c.base.files, from, to) {
		if takes == nil && from <= f.From && f.To <= to {
			c.removed = append(c.removed, f)
		} else if err := c.deleteFrom(ctx, f, takes, from, to); err != nil {
			return err
		}
	}
	if len(c.added) > 0 {
		c.operation = "overwrite"
	}
	return c.Commit(ctx)
}

func (c *Change) deleteFrom(ctx context.Context, f File, takes func(schema.SeriesID) bool, from, to schema.UnixMilli) error {
	if takes == nil {
		takes = func(schema.SeriesID) bool { return true }
	}
	if has, err := c.lake.hasAny(ctx, f, takes, from, to); err != nil || !has {
		return err
	}
	return c.rewrite(ctx, []File{f}, f.layer(), func(s *Series) {
		if takes(s.SeriesID) {
			s.points = slices.DeleteFunc(s.points, func(p series.Point) bool { return from <= p.Time.Milli() && p.Time.Milli() <= to })
		}
	})
}

// hasAny decodes only the ids of the series that are not taken.
func (l *Lake) hasAny(ctx context.Context, f File, takes func(schema.SeriesID) bool, from, to schema.UnixMilli) (bool, error) {
	groups, err := l.groupsOf(ctx, f)
	if err != nil {
		return false, err
	}
	r := readers.Get().(*reader)
	defer readers.Put(r)
	var s Series
	for i := range groups {
		if groups[i].From > to || groups[i].To < from {
			continue
		}
		err := r.open(ctx, l, &groups[i], false)
		for row := 0; err == nil && row < r.Rows && len(s.points) == 0; {
			id, end := r.idAt(row)
			if takes(id) {
				err = r.addPoints(&s, row, end, from, to)
			}
			row = end
		}
		if err != nil || len(s.points) > 0 {
			return true, inFile(f.Key, err)
		}
	}
	return false, nil
}

// Expire drops a project's files of the days before one.
func (l *Lake) Expire(ctx context.Context, project schema.Project, before schema.Day) error {
	return l.Delete(ctx, project, nil, earliest, before.FirstHour().Start()-1)
}
