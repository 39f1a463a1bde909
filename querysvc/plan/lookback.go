package plan

import (
	"fmt"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// The increment of a chain's first point depends on history that a query has
// not read: a predecessor, however long ago, or its resource's first point.
// The statement over points assumes there is none, and lists the chains where
// there might be. The statements here find out.

// Chain is the cumulative points of a series that share a start.
type Chain struct {
	Series *Series
	Start  schema.UnixNano
}

// Earlier is an hour before the range that holds a chain's predecessor.
type Earlier struct {
	Series *Series
	Hour   schema.Hour
}

// WholeFrom returns the least start for which a series' first point counts whole.
func (p *Planner) WholeFrom(s *Series) schema.UnixNano { return eval.WholeFrom(s.Earliest, p.Horizon) }

// IsWhole reports whether the first point of a chain counts whole, if it has no predecessor.
func (p *Planner) IsWhole(s *Series, head eval.Head) bool {
	return head.CountsWhole(s.Earliest, p.Horizon) && !p.lostPredecessor(s, head)
}

// IsOpen is the Go of the condition by which a statement lists a chain for a look-back.
func (p *Planner) IsOpen(s *Series, head eval.Head) bool {
	if head.IsDelta || head.First <= p.Query.Grid.From() {
		return false
	} else if head.IsBaseline {
		return head.Start.Milli() > head.First
	}
	return head.Start < p.settledFrom(s)
}

// settledFrom returns the least start for which history could change nothing.
func (p *Planner) settledFrom(s *Series) schema.UnixNano {
	unread, _ := p.hours(true)
	if s.Earliest >= unread.Start() {
		unread = unread.Day().FirstHour()
	}
	return max(p.WholeFrom(s), unread.Start().Nano())
}

// MayHavePredecessor reports whether a series' resource is older than the hours that are read.
func (p *Planner) MayHavePredecessor(s *Series) bool {
	first, _ := p.hours(true)
	return max(s.Earliest, p.Horizon) < first.Start()
}

// History returns the time from the horizon to the days that are read, or through those.
func (p *Planner) History(through bool) Scan {
	firstDay, lastDay := p.days()
	if !through {
		lastDay = firstDay - 1
	}
	return Scan{Project: p.Project, From: p.Horizon, To: lastDay.FirstHour().Start()}
}

// Predecessors returns the statement that yields a chain's place in the batch
// and the last hour in which it has points before those that were read.
func (p *Planner) Predecessors(shape Shape, chains []Chain) storage.Statement {
	var (
		selected selection
		start    proto.ColInt64
	)
	read, _ := p.hours(true)
	since := read
	for i, chain := range chains {
		selected.add(i, chain.Series.ID())
		start.Append(int64(chain.Start))
		from := max(chain.Series.Earliest, p.Horizon).Hour()
		if began := chain.Start.Milli().Hour(); began < read {
			from = max(from, began)
		}
		since = min(since, from)
	}
	b := newBuilder(p.Project)
	shape.traits = schema.HasFloats
	sql := fmt.Sprintf("SELECT chain, max(hour) FROM %s JOIN chains USING (%s, start) PREWHERE %s GROUP BY chain", shape.Table, seriesKey,
		and(b.ofProject, selected.near(b), between("hour", since, read-1), shape.flagsCondition()))
	return b.statement(sql, selected.resourcesTable(),
		selected.table("chains", proto.InputColumn{Name: "start", Data: &start}, proto.InputColumn{Name: "chain", Data: &selected.place}))
}

// EarlierTraits returns the statement that yields a place among the earlier
// rows and the traits of its series on that day, for the rows from before the
// days that selected the series. With no such rows it is not needed.
func (p *Planner) EarlierTraits(earlier []Earlier) (_ storage.Statement, needed bool) {
	var (
		selected selection
		day      proto.ColInt32
	)
	known, _ := p.days()
	since := known
	for i, e := range earlier {
		if e.Hour.Day() < known {
			selected.add(i, e.Series.ID())
			day.Append(int32(e.Hour.Day()))
			since = min(since, e.Hour.Day())
		}
	}
	b := newBuilder(p.Project)
	sql := fmt.Sprintf("SELECT place, traits FROM series JOIN earlier USING (%s, day) PREWHERE %s", seriesKey,
		and(b.ofProject, selected.near(b), between("day", since, known-1)))
	return b.statement(sql, selected.resourcesTable(),
		selected.table("earlier", proto.InputColumn{Name: "day", Data: &day}, proto.InputColumn{Name: "place", Data: &selected.place})), since < known
}

func earlierTable(earlier []Earlier) storage.Block {
	var selected selection
	var hour proto.ColInt32
	for i, e := range earlier {
		selected.add(i, e.Series.ID())
		hour.Append(int32(e.Hour))
	}
	return selected.table("earlier", proto.InputColumn{Name: "hour", Data: &hour})
}
