package export_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestRetriesAndLatePointsReachTheLakeOnce(t *testing.T) {
	t.Parallel()
	r, rng := newRig(t), rand.New(rand.NewPCG(1, 0))
	var sent [][]byte
	for round := range 4 {
		for range 2 {
			sent = append(sent, request(rng))
			r.write(t, sent[len(sent)-1], shop, shop.At(schema.Raw))
			require.NoError(t, r.ingester.Flush(t.Context()))
			r.write(t, sent[rng.IntN(len(sent))], shop.At([]schema.Side{schema.Raw, schema.Copied}[rng.IntN(2)]))
		}
		require.NoError(t, r.Export(t.Context()))
		assert.Empty(t, r.stagedSides(t))
		r.requireAsInMainStore(t, shop)
		if round == 1 {
			require.NoError(t, r.Maintain(t.Context(), time.Now()))
			r.restart()
		}
	}
	require.NoError(t, r.Maintain(t.Context(), time.Now()))
	require.NoError(t, r.Maintain(t.Context(), time.Now().Add(lake.Linger+time.Minute)))
	r.requireAsInMainStore(t, shop)
	files, err := filepath.Glob(filepath.Join(r.dir, "shop/web/data/*"))
	require.NoError(t, err)
	require.Len(t, files, 2, "one for each hour")

	type described struct {
		Name           string `parquet:"name"`
		PrometheusName string `parquet:"prometheus_name"`
		Type           string `parquet:"type"`
		Unit           string `parquet:"unit"`
		Resource       string `parquet:"resource"`
		Attributes     string `parquet:"attributes"`
	}
	rows, err := parquet.ReadFile[described](files[0])
	require.NoError(t, err)
	assert.Contains(t, rows, described{"work.done", "work_done_seconds_total", "counter", "s", `{"k8s.pod.name":"pod-1"}`, `{"route":"\"<é>\\"}`})
	assert.Contains(t, rows, described{"size", "size_seconds", "exponential_histogram", "s", `{"k8s.pod.name":"pod-2"}`, `{}`})
}

func TestAProjectThatFailsLosesNothingAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	r, rng := newRig(t), rand.New(rand.NewPCG(2, 0))
	// Each fails at a later step, the last after its commit.
	for _, refused := range []string{"bank/", "bank/web/data/", "bank/web/metadata/v", "bank/web/metadata/version-hint"} {
		r.store.refused.Store(&refused)
		r.write(t, request(rng), shop, shop.At(schema.Raw), bank, bank.At(schema.Raw))
		err := r.Export(t.Context())
		require.ErrorIs(t, err, storage.ErrUnavailable)
		assert.ErrorContains(t, err, "bank/web")
		assert.Equal(t, []string{"bank/web#raw"}, r.stagedSides(t))
		r.requireAsInMainStore(t, shop)
	}
	require.NoError(t, testutil.GatherAndCompare(r.registry, strings.NewReader(`
# HELP gaugehouse_lake_failures_total Passes over the lake that failed for some project, by what they were for.
# TYPE gaugehouse_lake_failures_total counter
gaugehouse_lake_failures_total{job="export"} 4
gaugehouse_lake_failures_total{job="maintenance"} 0
`), "gaugehouse_lake_failures_total"))
	r.store.refused.Store(nil)
	r.restart()
	require.NoError(t, r.Export(t.Context()))
	assert.Empty(t, r.stagedSides(t))
	r.requireAsInMainStore(t, shop)
	r.requireAsInMainStore(t, bank)
}

func TestRoundsStayUntilTheAggregatesHaveThem(t *testing.T) {
	t.Parallel()
	r, unsettled := newRig(t), errors.New("not settled")
	r.Job.Settle, r.Job.DiscardedHold = func(context.Context) (map[schema.Project]error, error) { return nil, unsettled }, 0
	r.write(t, request(rand.New(rand.NewPCG(3, 0))), shop, shop.At(schema.Raw), bank.At(schema.Discarded))
	require.ErrorIs(t, r.Export(t.Context()), unsettled)
	r.requireAsInMainStore(t, shop)
	assert.Equal(t, []string{"bank/web#discarded", "shop/web#raw"}, r.stagedSides(t))

	r.Job.Settle, r.Job.DiscardedHold = nil, time.Hour
	require.NoError(t, r.Export(t.Context()))
	assert.Equal(t, []string{"bank/web#discarded"}, r.stagedSides(t))
	r.Job.DiscardedHold = 0
	require.NoError(t, r.Export(t.Context()))
	assert.Empty(t, r.stagedSides(t))
	r.requireAsInMainStore(t, shop)
	_, err := os.Stat(filepath.Join(r.dir, "bank"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestOnlyAProjectWhoseAggregatesAreBehindStaysStaged(t *testing.T) {
	t.Parallel()
	r, behind := newRig(t), map[schema.Project]error{bank: errors.New("not settled")}
	r.Job.Settle, r.Job.DiscardedHold = func(context.Context) (map[schema.Project]error, error) { return behind, nil }, 0
	r.write(t, request(rand.New(rand.NewPCG(6, 0))), shop.At(schema.Raw), shop.At(schema.Discarded), bank.At(schema.Raw), bank.At(schema.Discarded))
	require.NoError(t, r.ingester.Flush(t.Context()))
	// The next number is in use, by a round that nothing needs.
	require.NoError(t, r.db.Run(t.Context(), storage.Statement{
		SQL: "INSERT INTO staged_points SELECT round + 1, * EXCEPT round FROM staged_points WHERE startsWith(project, 'shop')",
	}, nil, nil))
	const points = "SELECT toString((project, _table, sum(length(times)))) FROM merge('^staged_') %s GROUP BY project, _table ORDER BY 1"
	const rounds = "SELECT DISTINCT toString(round) FROM merge('^staged_') ORDER BY 1"
	before := r.texts(t, fmt.Sprintf(points, "WHERE startsWith(project, 'bank')"))
	require.ErrorContains(t, r.Export(t.Context()), "complete the aggregates of bank/web: not settled")
	carried := r.texts(t, rounds)
	require.ErrorIs(t, r.Export(t.Context()), behind[bank])
	assert.Equal(t, before, r.texts(t, fmt.Sprintf(points, "")))
	assert.Equal(t, carried, r.texts(t, rounds), "they are copied once")

	clear(behind)
	require.NoError(t, r.Export(t.Context()))
	assert.Empty(t, r.stagedSides(t))
}

func TestPointsWaitForADeleteOfTheirTime(t *testing.T) {
	t.Parallel()
	r, pending := newRig(t), errors.New("a delete is pending")
	r.Job.CheckDeletes = func(project schema.Project, _, _ schema.UnixMilli) error {
		assert.Equal(t, shop, project)
		return pending
	}
	r.write(t, request(rand.New(rand.NewPCG(4, 0))), shop, shop.At(schema.Raw))
	require.ErrorIs(t, r.Export(t.Context()), pending)
	assert.Zero(t, r.rows(t, shop))
	r.restart()
	require.NoError(t, r.Export(t.Context()))
	r.requireAsInMainStore(t, shop)
}

func TestPointsWithoutMetadataStayStagedUnlessTheyHaveExpired(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.write(t, request(rand.New(rand.NewPCG(5, 0))), shop.At(schema.Raw))
	require.NoError(t, r.ingester.Flush(t.Context()))
	today := schema.UnixMilli(midnight.UnixMilli())
	require.NoError(t, r.db.Run(t.Context(), storage.Statement{
		SQL: "ALTER TABLE resources DROP PARTITION {day:Int32}", Parameters: map[string]any{"day": today.Hour().Day() - 1},
	}, nil, nil))
	require.ErrorContains(t, r.Export(t.Context()), "nothing describes a staged series")
	assert.NotEmpty(t, r.stagedSides(t))

	r.Job.Horizons = func(schema.Project, time.Time) schema.Horizons { return schema.Horizons{Points: today} }
	require.NoError(t, r.Export(t.Context()))
	assert.Empty(t, r.stagedSides(t))
	expired, err := r.Lake.Files(t.Context(), shop, 0, today-1)
	require.NoError(t, err)
	assert.Empty(t, expired)
	assert.Positive(t, r.rows(t, shop))
}
