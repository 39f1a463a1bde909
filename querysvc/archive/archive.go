// Package archive reads series from ClickHouse into memory. It takes each hour from the rollups where they give
// the same answer as the points, and keeps what it has read for the next time.
package archive

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/rollup"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Archive is shared by all requests. The zero one has no rollups and no cache.
type Archive struct {
	// Lake may be nil.
	Lake Lake
	// TierAfter is how long after its end a day's points leave the local disk, or 0 if they stay.
	TierAfter time.Duration

	book *coverage.Book
	// cache has points, and described has answers about metrics, resources and series.
	cache, described *cache
	rows             *prometheus.CounterVec
}

// describedBytes is a budget apart: those answers are an index, which is there also without a cache of points.
const describedBytes = 64 << 20

// New returns one with a cache of some bytes, which may be 0.
func New(book *coverage.Book, cacheBytes int64, registerer prometheus.Registerer) Archive {
	a := Archive{book: book, described: newCache(describedBytes), rows: promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "gaugehouse_archive_rows_total", Help: "Rows of series that queries read into memory, from points, rollups or the cache.",
	}, []string{"from"})}
	if cacheBytes > 0 {
		a.cache = newCache(cacheBytes)
		promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{Name: "gaugehouse_cache_bytes", Help: "Memory of the series cache."}, a.cache.size)
	}
	return a
}

func (a Archive) count(from string, rows int) {
	if a.rows != nil {
		a.rows.WithLabelValues(from).Add(float64(rows))
	}
}

// Read is a stretch of a project's time, and what will be computed from it.
type Read struct {
	plan.Scan
	Horizons schema.Horizons
	// View is that in which the function is exact on the Windows, or only on their ends with OnlyEnds.
	View     rollup.View
	Windows  eval.Grid
	OnlyEnds bool
}

// Reading is how a read is done. Any number of goroutines may load from it.
type Reading struct {
	Archive
	Read
	// exact are the hours that a rollup could answer, and expired those that nothing else may.
	all, exact, expired schema.Hours
	// raw is the staged side that was asked for, if any. The Project is then its owner.
	raw schema.Project

	// Rolled and Raw count the hours of each kind, as it began.
	Rolled, Raw int
	// IsCoarse says that it needs points which have expired, so that the answer comes from fewer.
	IsCoarse bool
	// Keeps says that it goes through the cache.
	Keeps bool
}

// Begin plans a read of some number of series.
func (a Archive) Begin(ctx context.Context, read Read, series int) (*Reading, error) {
	r := &Reading{Archive: a, Read: read, all: schema.HoursBetween(read.From, read.To)}
	if read.Project.Side().IsStaged() {
		// A rollup would stand for only those of an hour's points that had no rule.
		r.raw, r.Project, r.View, r.cache = read.Project, read.Project.Owner(), rollup.None, nil
	}
	if earliest := read.Horizons.Earliest(); earliest < read.Horizons.Points {
		r.expired = r.all.Within(schema.HoursBetween(earliest, read.Horizons.Points-1))
	}
	if r.View != rollup.None {
		r.exact = r.all.Without(read.cutHours())
	}
	snapshot, err := a.book.Read(ctx, r.Project, r.all)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	rolled := r.rolled(snapshot)
	r.Rolled, r.Raw, r.IsCoarse = rolled.Count(), r.all.Without(rolled).Count(), len(rolled.Without(r.exact)) > 0
	// A read that would push much else out of the cache passes it by.
	const rawHourBytes, rolledHourBytes = 600, 32
	each := int64(min(r.Raw, 1)+min(r.Rolled, 1))*(itemBytes+entryBytes) + int64(r.Raw*rawHourBytes+r.Rolled*rolledHourBytes)
	r.Keeps = r.cache != nil && int64(series)*each <= a.cache.budget/2
	return r, nil
}

// fromTails reports whether the rollups' tails stand in for their hours.
func (r Read) fromTails() bool {
	return r.View != rollup.None && !r.OnlyEnds && rollup.AreTails(r.Windows)
}

// cutHours returns those inside which a window or the read itself begins or ends.
func (r Read) cutHours() schema.Hours {
	var spans []schema.HourSpan
	tails := r.fromTails()
	cut := func(lastBefore schema.UnixMilli) {
		hour := lastBefore.Hour()
		if tails && lastBefore == hour.Start()+rollup.BeforeTail {
			return
		}
		if last := len(spans) - 1; lastBefore != hour.Start() && lastBefore != (hour+1).Start()-1 && (last < 0 || spans[last].First != hour) {
			spans = append(spans, schema.HourSpan{First: hour, End: hour + 1})
		}
	}
	for i := range r.Windows.Windows {
		cut(r.Windows.Time(i))
	}
	for i := 0; !r.OnlyEnds && i < r.Windows.Windows; i++ {
		cut(r.Windows.Time(i) - schema.UnixMilli(r.Windows.Interval))
	}
	if cut(r.To); !r.OnlyEnds {
		cut(r.From - 1)
	}
	return schema.NewHours(spans...)
}

func (r *Reading) rolled(s *coverage.Snapshot) schema.Hours {
	return s.Rolled.Within(r.exact.Union(r.expired))
}

// Cost is about how many hours of points take as much to read as a series does.
func (r *Reading) Cost() int {
	if r.packs() {
		return r.Raw/packedShare() + r.Rolled/48 + 1
	}
	return r.Raw + r.Rolled/48 + 1
}

// packs reports whether points are packed as they come, so that more series fit in a batch. They lie by the hour, and
// a statement pays for finding its series in each. The lake, which a staged side reads, adds its points as they are.
func (r *Reading) packs() bool {
	const leastHours = 96
	return !r.Keeps && r.Raw >= leastHours && r.raw == (schema.Project{})
}

// packedShare is how many times as many series a batch then takes. Most points shrink by more, but doubles with no
// pattern hardly do, and the batches of all workers must fit in a query's memory even then.
func packedShare() int { return min(max(16/eval.Workers, 2), 8) }

// Load adds some series to a batch. It tells hold how much memory it has come to need in all, and fails if that does.
func (r *Reading) Load(ctx context.Context, db storage.Runner, all []series.Stored, into *series.Batch, hold func(bytes int64) error) error {
	snapshot, err := r.book.Read(ctx, r.Project, r.all.WholeDays())
	if err != nil {
		return err
	}
	defer snapshot.Close()
	rolled, view := r.rolled(snapshot), r.View
	if view == rollup.None {
		view = rollup.Samples
	}
	for _, f := range []fetch{{view: view, tails: r.fromTails(), hours: rolled}, {view: rollup.None, hours: r.all.Without(rolled)}} {
		f.Reading, f.db, f.snapshot, f.hold = r, db, snapshot, hold
		switch {
		case len(f.hours) == 0 || len(all) == 0:
		case r.Keeps:
			err = f.throughCache(ctx, all, into)
		default:
			err = f.fromClickHouse(ctx, all, f.hours, r.From, r.To, into)
		}
		if err != nil {
			return err
		}
	}
	if r.raw != (schema.Project{}) {
		if err := r.loadRaw(ctx, db, all, into, hold); err != nil {
			return err
		}
	}
	return hold(into.Bytes())
}

// OfTable returns those of some series that a table has.
func OfTable(all []series.Stored, table string) []series.Stored {
	isOther := func(s series.Stored) bool { return plan.TableOf(s.Type) != table }
	if !slices.ContainsFunc(all, isOther) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), isOther)
}
