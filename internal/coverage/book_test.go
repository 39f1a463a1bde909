package coverage_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

const day schema.Day = 20_000

var project = schema.Project{Tenant: "shop", Name: "web"}

func hours(mask schema.DayMask) schema.Hours { return mask.AppendSpans(nil, day) }

func TestNoHourIsRolledUpOnceItHasChanged(t *testing.T) {
	db, err := storage.Open(chtest.DSN(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	require.NoError(t, db.Migrate(t.Context()))
	open := func() *coverage.Book { return coverage.New(db, func(schema.Project) schema.Day { return 0 }) }
	book := open()
	change := func(mask schema.DayMask) (done func()) {
		done, err := book.Change(t.Context(), []coverage.Change{{Project: project, Hours: hours(mask)}})
		require.NoError(t, err)
		return done
	}
	begin := func() *coverage.Job {
		due, err := book.Unrolled(t.Context(), time.Now(), true)
		require.NoError(t, err)
		require.Len(t, due, 1)
		job, err := book.Begin(t.Context(), due[0], false)
		require.NoError(t, err)
		return job
	}
	// A book that is opened anew is what a crash would leave.
	requireUnrolled := func(want schema.DayMask) {
		t.Helper()
		for _, b := range []*coverage.Book{book, open()} {
			snapshot, err := b.Read(t.Context(), project, hours(schema.WholeDay))
			require.NoError(t, err)
			snapshot.Close()
			require.Equal(t, want, schema.WholeDay&^snapshot.Rolled.Of(day))
		}
	}

	change(0b0001)()
	due, err := book.Unrolled(t.Context(), time.Now(), false)
	require.NoError(t, err)
	assert.Empty(t, due, "points are still coming")
	underWay := change(0b0010)
	first := begin()
	change(0b0100)()
	underWay()
	requireUnrolled(schema.WholeDay)
	require.NoError(t, first.Commit(t.Context()))
	first.End()
	requireUnrolled(0b0110)

	stamp := book.Stamp()
	late := change(0b1000)
	requireUnrolled(0b1110)
	late()
	assert.Equal(t, hours(0b1000), book.ChangedSince(project, stamp))

	begin().End()
	book = open()
	second := begin()
	require.NoError(t, second.Commit(t.Context()))
	second.End()
	requireUnrolled(0)
	for _, want := range [][]int64{{first.ID, second.ID}, nil} {
		var kept []int64
		require.NoError(t, book.Sweep(t.Context(), func(_ schema.Day, jobs map[schema.Project][]int64) error {
			kept = jobs[project]
			return nil
		}))
		assert.Equal(t, want, kept, "the job that was cut short is swept, once")
	}
}
