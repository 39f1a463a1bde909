package execute

import "gitlab.com/gaugehouse/gaugehouse/internal/eval"

// About the memory of a series' plan, and of a group without its cells.
const seriesBytes, groupBytes = 96, 384

// countSelected holds the series and the groups so far to the request's limits, before they have any cells.
func (e *execution) countSelected(selected int) error {
	series, groups := selected-e.countedSeries, len(e.groups)-e.countedGroups
	e.countedSeries, e.countedGroups = selected, len(e.groups)
	if err := e.source.Turn.Series(series); err != nil {
		return err
	}
	return e.hold(int64(series)*seriesBytes + int64(groups)*(groupBytes+int64(e.Query.Grid.Buckets())*eval.CellBytes))
}

func (e *execution) hold(bytes int64) error { return e.source.Turn.Memory(bytes) }

func (e *execution) release(bytes int64) { _ = e.hold(-bytes) } // Taking less passes no limit.
