package lake

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// settleTime is how long after its end an hour has had the last export of points that came in time.
	settleTime = 10 * time.Minute
	// An hour that has not settled is merged only once it has more layers than the usual exports give it.
	crowdedLayers = 24
	// maxMerged bounds the memory of a merge, which holds a row group of each layer.
	maxMerged = 32
	// A layer is rewritten if it is small, or if the others have a share of its rows. So a trickle of late points
	// never rewrites a large one, and each point is rewritten only a few times.
	smallRows, worthwhileShare = 1 << 18, 4
)

// Compact merges the files of a project's earliest hour that needs it, and returns the change for the caller to commit
// and close, or else nil. Other changes may go on meanwhile, and Commit then may fail with ErrOvertaken.
func (l *Lake) Compact(ctx context.Context, project schema.Project, now time.Time) (*Change, error) {
	s, err := l.current(ctx, project)
	if err != nil || chooseMerge(s.files, now) == nil {
		return nil, err
	}
	c, err := l.Begin(ctx, project)
	if err != nil {
		return nil, err
	}
	c.operation = "replace"
	if files := chooseMerge(c.base.files, now); files != nil {
		if err := c.rewrite(ctx, files, newLayer(files[0].hour()), func(*Series) {}); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func chooseMerge(byHour []File, now time.Time) []File {
	unsettled := schema.UnixMilli(now.Add(-settleTime).UnixMilli()).Hour()
	for len(byHour) > 0 {
		hour, end := byHour[0].hour(), 1
		for end < len(byHour) && byHour[end].hour() == hour {
			end++
		}
		if end > 1 {
			if layers := layersOf(byHour[:end]); hour < unsettled || len(layers) >= crowdedLayers {
				if chosen := chooseLayers(layers); len(chosen) > 1 {
					return slices.Concat(chosen...)
				}
			}
		}
		byHour = byHour[end:]
	}
	return nil
}

// chooseLayers returns them in the order of their times, in which a merge has least to sort.
func chooseLayers(layers [][]File) [][]File {
	slices.SortStableFunc(layers, func(a, b []File) int { return cmp.Compare(rowsOf(a...), rowsOf(b...)) })
	var count int
	var smaller int64
	for i, layer := range layers[:min(len(layers), maxMerged)] {
		rows := rowsOf(layer...)
		if rows <= max(smallRows, worthwhileShare*smaller) {
			count = i + 1
		}
		smaller += rows
	}
	slices.SortStableFunc(layers[:count], func(a, b []File) int { return cmp.Compare(a[0].From, b[0].From) })
	return layers[:count]
}

func rowsOf(files ...File) (rows int64) {
	for _, f := range files {
		rows += f.Rows
	}
	return rows
}
