package pushdown

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake/reach"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var (
	errRounding = errors.New("its values overflow or cancel out, which needs a compensated sum")
	errNoRoom   = errors.New("its results do not fit in the query's memory")
)

// Job is a query within its request. One of Each and Reduce is called, once.
type Job struct {
	*Translator
	Query
	ClickHouse storage.Runner
	// Turn may be nil.
	Turn *admission.Turn

	// adding guards rated, and the cells of groups.
	adding sync.Mutex
	rated  []int
}

// Rated returns, after the job, a series of each metric whose cumulative points gave a value.
func (j *Job) Rated() []int { return j.rated }

// Each visits each series that has a value at any step, on several workers. The others' steps are eval.Absent.
func (j *Job) Each(ctx context.Context, visit func(worker, index int, values []float64)) error {
	const numberBytes = 8
	steps := j.Windows.Windows
	return j.inBatches(ctx, func(ctx context.Context, worker int, b batch) error {
		bytes := int64(len(b.places) * steps * numberBytes)
		if !j.Turn.TryMemory(bytes) {
			return j.abandon(ctx, errNoRoom)
		}
		defer j.Turn.TryMemory(-bytes)
		values, has := slices.Repeat([]float64{eval.Absent}, len(b.places)*steps), make([]bool, len(b.places))
		for i := range b.places {
			b.targets = append(b.targets, uint32(i))
		}
		err := j.run(ctx, b, func(c *columns, row int) {
			values[int(c.target[row])*steps+int(c.step[row])], has[c.target[row]] = c.value[row], true
		})
		for i, place := range b.places {
			if err == nil && has[i] {
				visit(worker, place, values[i*steps:(i+1)*steps])
			}
		}
		return err
	}, nil)
}

// cell is a group at one step.
type cell struct{ value, size, count float64 }

// Reduce folds each series into its group, and returns each group's values, or nil for one that has none.
func (j *Job) Reduce(ctx context.Context, name string, groupOf []int32, groups int) ([][]float64, error) {
	const cellBytes = 24
	by, steps := aggregations[name], j.Windows.Windows
	cells, result := make([][]cell, groups), make([][]float64, groups)
	bytes := int64(groups) * int64(steps) * cellBytes
	fits := j.Turn.TryMemory(bytes)
	if fits {
		defer j.Turn.TryMemory(-bytes)
	}
	return result, j.inBatches(ctx, func(ctx context.Context, _ int, b batch) error {
		if !fits {
			return j.abandon(ctx, errNoRoom)
		}
		for _, place := range b.places {
			b.targets = append(b.targets, uint32(groupOf[place]))
		}
		b.by = &by
		return j.run(ctx, b, func(c *columns, row int) {
			if cells[c.target[row]] == nil {
				cells[c.target[row]] = make([]cell, steps)
			}
			into, value := &cells[c.target[row]][c.step[row]], c.value[row]
			if into.count > 0 {
				value = by.join(into.value, value)
			}
			*into = cell{value, into.size + c.size[row], into.count + float64(c.count[row])}
		})
	}, func() error {
		for g := range cells {
			for _, c := range cells[g] {
				value := eval.Absent
				if by.adds && isDoubtful(c.value, c.size) {
					return errRounding
				} else if c.count > 0 {
					value = by.finish(c)
				}
				result[g] = append(result[g], value)
			}
		}
		return nil
	})
}

// inBatches lists the lake's files, runs the batches side by side, and then finish, unless that is nil.
func (j *Job) inBatches(ctx context.Context, each func(ctx context.Context, worker int, b batch) error, finish func() error) error {
	listing, err := j.Way.List(ctx, []schema.Project{j.Project}, j.From, j.To)
	if err != nil {
		return err
	}
	batches := j.batches(&j.Query, j.statementBytes())
	err = eval.Parallel(ctx, len(batches), execute.AtOnce(), func(ctx context.Context, worker, task int) error {
		b := batch{Query: &j.Query, places: batches[task]}
		if files := slices.DeleteFunc(slices.Clone(listing.Files), func(f lake.File) bool { return !f.MayHave(b.metric()) }); len(files) > 0 {
			table, err := j.Way.Open(files)
			if err != nil {
				return j.abandon(ctx, err)
			}
			defer table.Close()
			b.files = &table
		}
		return each(ctx, worker, b)
	})
	if err == nil {
		if err = listing.CheckCurrent(ctx); err == nil && finish != nil {
			err = finish()
		}
		if err != nil {
			err = j.abandon(ctx, err)
		}
	}
	j.count(err)
	return err
}

func (j *Job) count(err error) {
	is := func(cause error) bool { return errors.Is(err, cause) }
	switch {
	case err == nil:
		j.answered.Inc()
	case !is(ErrAbandoned):
	case slices.ContainsFunc([]error{errRounding, errNoRoom, reach.ErrMoved, storage.ErrTooLarge}, is):
		j.abandoned.Inc()
		j.Logger.Debug("a query of raw points is computed in Go", "error", err)
	default:
		j.abandoned.Inc()
		j.restsUntil.Store(time.Now().Add(restAfterFailure).UnixNano())
		j.Logger.Warn("ClickHouse did not run a query on the lake, so for a minute such queries are computed in Go", "error", err)
	}
}

// statementBytes shares what the query has left among the statements that run at once. To ClickHouse 0 would be no limit.
func (j *Job) statementBytes() int64 {
	const most = 1 << 30
	return max(min(j.Turn.Room()/int64(execute.AtOnce()), most), 1)
}

// run calls take for each row that has a value, and for one worker at a time.
func (j *Job) run(ctx context.Context, b batch, take func(c *columns, row int)) error {
	s := b.statement()
	s.Settings["max_memory_usage"] = strconv.FormatInt(j.statementBytes(), 10)
	// By default each of ClickHouse's threads takes 4 MiB uncounted, so a small limit would hold only by chance.
	s.Settings["max_untracked_memory"] = strconv.FormatInt(min(j.statementBytes()/16, 4<<20), 10)
	var c columns
	var refused error
	isRated := false
	err := j.ClickHouse.Run(ctx, s, storage.Results(c.results()...), func(rows int) error {
		j.adding.Lock()
		defer j.adding.Unlock()
		var points uint64
		for row := range rows {
			if points += c.points[row]; c.doubted[row] != 0 {
				return errRounding
			} else if c.count[row] > 0 {
				take(&c, row)
			}
			if !isRated && c.rated[row] > 0 {
				isRated, j.rated = true, append(j.rated, b.places[0])
			}
		}
		refused = j.Turn.Points(int64(points))
		return refused
	})
	if err != nil && refused == nil {
		return j.abandon(ctx, err)
	}
	return err
}
