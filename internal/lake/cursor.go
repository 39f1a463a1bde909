package lake

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// cursor goes forwards through row groups whose series are in order, and holds one of them at a time.
type cursor struct {
	lake   *Lake
	groups []group
	// withText makes it tell what a series is. Otherwise its caller gives the type.
	withText bool
	// reader is nil unless the first group is open, and then row is the next of it.
	reader *reader
	row    int
}

type cursors []*cursor

// cursorsOf returns one for each layer of some files.
func (l *Lake) cursorsOf(ctx context.Context, files []File, withText bool) (all cursors, err error) {
	for _, layer := range layersOf(files) {
		var ofFiles [][]group
		for _, f := range layer {
			groups, err := l.groupsOf(ctx, f)
			if err != nil {
				return nil, err
			}
			ofFiles = append(ofFiles, groups)
		}
		slices.SortFunc(ofFiles, func(a, b []group) int { return a[0].First.Compare(b[0].First) })
		all = append(all, &cursor{lake: l, groups: slices.Concat(ofFiles...), withText: withText})
	}
	return all, nil
}

func layersOf(files []File) (layers [][]File) {
	places := map[string]int{}
	for _, f := range files {
		place, found := places[f.layer()]
		if !found {
			place, layers = len(layers), append(layers, nil)
			places[f.layer()] = place
		}
		layers[place] = append(layers[place], f)
	}
	return layers
}

func (all cursors) close() {
	for _, c := range all {
		c.close()
	}
}

func (c *cursor) close() {
	if c.reader != nil {
		readers.Put(c.reader)
	}
	c.reader, c.row = nil, 0
}

// peek returns the next series, if there is one.
func (c *cursor) peek() (id schema.SeriesID, found bool) {
	rest := c.groups
	if c.reader != nil {
		if c.row < c.reader.Rows {
			id, _ = c.reader.idAt(c.row)
			return id, true
		}
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return id, false
	}
	return rest[0].First, true
}

// take gives a series its points from one time to another, and passes it. Its texts are valid until the next call.
func (c *cursor) take(ctx context.Context, s *Series, from, to schema.UnixMilli) error {
	for len(c.groups) > 0 && c.groups[0].First.Compare(s.SeriesID) <= 0 {
		g := &c.groups[0]
		order := g.Last.Compare(s.SeriesID)
		if order >= 0 && g.From <= to && g.To >= from {
			if err := c.takeFrom(ctx, g, s, from, to); err != nil {
				return inFile(g.key, err)
			}
		}
		if order > 0 || order == 0 && (len(c.groups) == 1 || c.groups[1].First != s.SeriesID) {
			break
		}
		c.close()
		c.groups = c.groups[1:]
	}
	return nil
}

func (c *cursor) takeFrom(ctx context.Context, g *group, s *Series, from, to schema.UnixMilli) error {
	if c.reader == nil {
		c.reader = readers.Get().(*reader)
		if err := c.reader.open(ctx, c.lake, g, c.withText); err != nil {
			return err
		}
	}
	first, end := c.reader.find(c.row, s.SeriesID)
	if c.row = end; first < end && c.withText {
		if err := c.reader.describe(s, first); err != nil {
			return err
		}
	}
	return c.reader.addPoints(s, first, end, from, to)
}

// scan calls each for every series in order, with its points in order.
func (all cursors) scan(ctx context.Context, each func(*Series) error) error {
	var s Series
	next, has := make([]schema.SeriesID, len(all)), make([]bool, len(all))
	for i, c := range all {
		next[i], has[i] = c.peek()
	}
	for slices.Contains(has, true) {
		s.SeriesID = next[slices.Index(has, true)]
		for i, id := range next {
			if has[i] && id.Compare(s.SeriesID) < 0 {
				s.SeriesID = id
			}
		}
		s.Clear()
		for i, c := range all {
			if has[i] && next[i] == s.SeriesID {
				if err := c.take(ctx, &s, earliest, latest); err != nil {
					return err
				}
				if next[i], has[i] = c.peek(); has[i] && next[i].Compare(s.SeriesID) <= 0 {
					return fmt.Errorf("the lake's %s is out of order", c.groups[0].key)
				}
			}
		}
		s.sort()
		if err := each(&s); err != nil {
			return err
		}
	}
	return nil
}

// No point is outside these times.
const earliest, latest schema.UnixMilli = -1 << 62, 1 << 62
