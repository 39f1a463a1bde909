package execute

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// TraceID is that of an exemplar.
type TraceID = [16]byte

type trace struct {
	id    TraceID
	value float64
}

// traces has, for some buckets, those with the greatest exemplars.
type traces map[int32][]trace

// best adds to some traces, of which it keeps the greatest few, in order and each once.
func best(kept []trace, next trace, most int) []trace {
	order := func(a, b trace) int { return cmp.Or(cmp.Compare(b.value, a.value), bytes.Compare(a.id[:], b.id[:])) }
	if same := slices.IndexFunc(kept, func(t trace) bool { return t.id == next.id }); same >= 0 {
		if order(kept[same], next) <= 0 {
			return kept
		}
		kept = slices.Delete(kept, same, same+1)
	}
	at, _ := slices.BinarySearchFunc(kept, next, order)
	if at == most {
		return kept
	}
	return slices.Insert(kept[:min(len(kept), most-1)], at, next)
}

func (t *traces) add(bucket int32, next trace, most int) (grown int) {
	if *t == nil {
		*t = traces{}
	}
	before := (*t)[bucket]
	after := best(before, next, most)
	(*t)[bucket] = after
	return len(after) - len(before)
}

func (t *traces) merge(other traces, most int) {
	for bucket, all := range other {
		for _, next := range all {
			t.add(bucket, next, most)
		}
	}
}

// ofPoints gives each point the traces of its window, and any since the point before.
func (t traces) ofPoints(cells []eval.Cell, q *search.Query) [][]TraceID {
	if q.Exemplars == 0 {
		return nil
	}
	ids, covered := make([][]TraceID, len(cells)), 0
	var kept []trace
	for i := 0; i < len(cells) && t != nil; i++ {
		if cells[i].Weight == 0 {
			continue
		}
		first, end := q.Grid.Within(i)
		for bucket := min(first, covered); bucket < end; bucket++ {
			for _, next := range t[int32(bucket)] {
				kept = best(kept, next, q.Exemplars)
			}
		}
		for _, one := range kept {
			ids[i] = append(ids[i], one.id)
		}
		kept, covered = kept[:0], end
	}
	return ids
}

func (e *execution) addTrace(place int, at schema.UnixNano, next trace) error {
	g := e.groups[e.series[place].Group]
	if grown := g.traces.add(e.Query.Grid.Bucket(at.Milli()), next, e.Query.Exemplars); grown > 0 {
		// Its bucket has an entry in a map, and each point that shows it has a copy.
		_, windows := e.Query.Grid.Within(0)
		return e.hold(3*int64(unsafe.Sizeof(next)) + int64(min(windows, e.Query.Grid.Windows)*len(next.id)))
	}
	return nil
}

func (e *execution) hotTraces(view *hot.View, selected []*index.Series) (err error) {
	if e.Query.Exemplars == 0 {
		return nil
	}
	moved := view.Exemplars(selected, func(place int, x *schema.Exemplar) {
		if err == nil && x.TraceID != (TraceID{}) {
			err = e.addTrace(place, x.Time, trace{x.TraceID, x.Flags.Number(x.Value)})
		}
	})
	return cmp.Or(moved, err)
}

func (e *execution) readTraces(ctx context.Context) error {
	if e.Query.Exemplars == 0 || len(e.series) == 0 {
		return nil
	}
	var (
		place     proto.ColUInt32
		at, value proto.ColInt64
		form      proto.ColUInt8
		id        proto.ColFixedStr16
	)
	return storage.EachRow(ctx, e.db, e.Traces(e.series), func(i int) error {
		return e.addTrace(int(place[i]), schema.UnixNano(at[i]), trace{id[i], schema.Form(form[i]).Float(value[i])})
	}, &place, &at, &form, &value, &id)
}
