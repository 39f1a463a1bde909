package plan

import (
	"fmt"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// These statements hand stored rows over, for what is computed in Go wherever the points lie.

func placed(series []*Series) (selected *selection, place proto.ColUInt32) {
	selected = &selection{}
	for i, s := range series {
		selected.add(s)
		place.Append(uint32(i))
	}
	return selected, place
}

// Rows returns the statement that yields a series' place in a batch, and some columns of its rows.
func (p *Planner) Rows(batch *Batch, columns string) storage.Statement {
	selected, place := placed(batch.Series)
	inHours, tables := p.inHours(batch, nil)
	b := newBuilder(p.Project)
	return selected.read(b, list("place", columns), batch.Table, place, and(b.ofProject, inHours), tables...)
}

// Traces returns the statement that yields place, time, form, value and trace_id, for the exemplars of some series that have one.
func (p *Planner) Traces(series []*Series) storage.Statement {
	selected, place := placed(series)
	scan, b := Scan{p.Project, max(p.Query.Grid.From()+1, p.Horizon), p.Query.Grid.To()}, newBuilder(p.Project)
	return selected.read(b, "place, time, form, value, trace_id", schema.ExemplarsTable, place,
		and(scan.inHours(b), scan.inTime(), fmt.Sprintf("trace_id != toFixedString('', %d)", len(schema.Exemplar{}.TraceID))))
}
