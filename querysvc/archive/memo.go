package archive

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"unique"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Describing returns a runner for statements that read only a project's metrics, families, resources and series.
// It answers from the cache until any of those change. Their columns must be of plain types and arrays of those.
func (a Archive) Describing(project schema.Project, db storage.Runner) storage.Runner {
	return a.memoising(a.described, project, db, func(stamp int64) bool {
		return !slices.ContainsFunc(project.Shown(), func(shown schema.Project) bool { return a.book.Described(shown) > stamp })
	})
}

// Summarising does the same for statements that read the points of some hours.
func (a Archive) Summarising(scan plan.Scan, db storage.Runner) storage.Runner {
	if scan.Project.Side().IsStaged() {
		return db // The book does not hear of staged points.
	}
	return a.untilPointsChange(a.cache, scan, db)
}

func (a Archive) untilPointsChange(in *cache, scan plan.Scan, db storage.Runner) storage.Runner {
	return a.memoising(in, scan.Project, db, func(stamp int64) bool {
		return len(a.book.ChangedSince(scan.Project, stamp).Within(schema.HoursBetween(scan.From, scan.To))) == 0
	})
}

func (a Archive) memoising(in *cache, project schema.Project, db storage.Runner, stands func(stamp int64) bool) storage.Runner {
	if in == nil {
		return db
	}
	return memoiser{a.book, in, project, db, stands}
}

type memoiser struct {
	book    *coverage.Book
	cache   *cache
	project schema.Project
	db      storage.Runner
	stands  func(stamp int64) bool
}

// memo is a statement's answer, as it came.
type memo struct {
	stamp   int64
	rows    []int
	encoded proto.Buffer
}

func (m *memo) bytes() int64 { return int64(cap(m.encoded.Buf)) }

func digestOf(s storage.Statement) schema.SetID {
	text := proto.Buffer{Buf: fmt.Appendf(nil, "%q %#v", s.SQL, s.Parameters)}
	for _, table := range s.Tables {
		text.PutString(table.Table)
		for _, column := range table.Columns {
			text.PutInt(column.Data.Rows())
			column.Data.EncodeColumn(&text)
		}
	}
	sum := xxh3.Hash128(text.Buf)
	return schema.SetID{High: sum.Hi, Low: sum.Lo}
}

func (d memoiser) Run(ctx context.Context, s storage.Statement, columns proto.Results, onBlock func(rows int) error) error {
	k := key{unique.Make(shelf{project: d.project, isMemo: true}), schema.SeriesID{Resource: digestOf(s)}}
	fresh := &memo{stamp: d.book.Stamp()}
	var known *memo
	d.cache.get(1, func(int) key { return k }, func(_ int, it item) { known, _ = it.(*memo) })
	if known != nil && d.stands(known.stamp) {
		return known.replay(columns, onBlock)
	}
	fits := func() bool { return fresh.bytes() <= d.cache.budget/8 }
	err := d.db.Run(ctx, s, columns, func(rows int) error {
		for i := 0; fits() && i < len(columns); i++ {
			columns[i].Data.(proto.ColInput).EncodeColumn(&fresh.encoded)
		}
		fresh.rows = append(fresh.rows, rows)
		return onBlock(rows)
	})
	if err == nil && fits() {
		fresh.encoded.Buf = slices.Clone(fresh.encoded.Buf)
		d.cache.put(k, fresh)
	}
	return err
}

func (m *memo) replay(columns proto.Results, onBlock func(rows int) error) error {
	reader := proto.NewReader(bytes.NewReader(m.encoded.Buf))
	for _, rows := range m.rows {
		for _, column := range columns {
			column.Data.Reset()
			if err := column.Data.DecodeColumn(reader, rows); err != nil {
				return err
			}
		}
		if err := onBlock(rows); err != nil {
			return err
		}
	}
	return nil
}
