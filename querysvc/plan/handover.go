package plan

import (
	"fmt"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// These statements hand stored rows over, for what is computed in Go wherever the points lie.

func placed(series []*Series) (selected selection) {
	for i, s := range series {
		selected.add(i, s.ID())
	}
	return selected
}

// EarlierRows returns the statement that yields a series' place in a batch, and some columns of its earlier rows.
func (p *Planner) EarlierRows(batch *Batch, columns string) storage.Statement {
	selected := placed(batch.Series)
	b := newBuilder(p.Project)
	return selected.read(b, list("place", columns), batch.Table, and(b.ofProject, inEarlier), earlierTable(batch.Earlier))
}

// Traces returns the statement that yields place, time, form, value and trace_id, for the exemplars of some series that have one.
func (p *Planner) Traces(series []*Series) storage.Statement {
	selected := placed(series)
	scan, b := p.Scan(false), newBuilder(p.Project)
	return selected.read(b, "place, time, form, value, trace_id", schema.ExemplarsTable,
		and(scan.inHours(b), scan.inTime(), fmt.Sprintf("trace_id != toFixedString('', %d)", len(schema.Exemplar{}.TraceID))))
}
