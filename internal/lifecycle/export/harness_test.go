package export_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle/export"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/chtest"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage/stored"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

var (
	shop = schema.Project{Tenant: "shop", Name: "web"}
	bank = schema.Project{Tenant: "bank", Name: "web"}
	// midnight is the last but one, so that the hours around it are of two days.
	midnight = time.Now().UTC().Truncate(24 * time.Hour).Add(-24 * time.Hour)
)

// refusingStore takes no file under some prefix.
type refusingStore struct {
	lake.Store
	refused atomic.Pointer[string]
}

func (s *refusingStore) Put(ctx context.Context, key string, content []byte, replace bool) error {
	if prefix := s.refused.Load(); prefix != nil && strings.HasPrefix(key, *prefix) {
		return errors.New("refused")
	}
	return s.Store.Put(ctx, key, content, replace)
}

type rig struct {
	export.Config
	*export.Job
	db       *storage.Client
	ingester *ingester.Service
	store    *refusingStore
	dir      string
	registry *prometheus.Registry
}

func newRig(t testing.TB) *rig {
	db, err := storage.Open(chtest.DSN(t))
	require.NoError(t, err)
	t.Cleanup(db.Close)
	require.NoError(t, db.Migrate(t.Context()))
	r := &rig{db: db, dir: t.TempDir()}
	r.store = &refusingStore{Store: lake.Folder(r.dir)}
	logger := slog.New(slog.DiscardHandler)
	r.ingester, err = ingester.Open(ingester.Config{
		Dir: t.TempDir(), ClickHouse: db, Retention: 30 * 24 * time.Hour, BufferBytes: 1 << 32, Logger: logger, Registerer: prometheus.NewRegistry(),
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.ingester.Close(context.Background())) })
	r.Config = export.Config{
		ClickHouse: db, Ingester: r.ingester, Upkeep: lifecycle.NewUpkeep(), DiscardedHold: time.Hour, Logger: logger,
		CheckDeletes: func(schema.Project, schema.UnixMilli, schema.UnixMilli) error { return nil },
		Horizons:     func(schema.Project, time.Time) schema.Horizons { return schema.Horizons{} },
	}
	r.restart()
	return r
}

// restart makes a job and a lake that remember nothing.
func (r *rig) restart() {
	r.registry = prometheus.NewRegistry()
	r.Lake, r.Registerer = lake.New(lake.Config{Store: r.store, Root: r.dir, Registerer: r.registry}), r.registry
	r.Job = export.New(r.Config)
}

func (r *rig) write(t testing.TB, request []byte, to ...schema.Project) {
	for _, project := range to {
		outcome, err := r.ingester.Write(t.Context(), project, request)
		require.NoError(t, err)
		require.Zero(t, outcome.Rejected, outcome.Reason)
	}
}

func (r *rig) texts(t testing.TB, sql string) (all []string) {
	var text proto.ColStr
	require.NoError(t, storage.EachRow(t.Context(), r.db, storage.Statement{SQL: sql}, func(i int) error {
		all = append(all, text.Row(i))
		return nil
	}, &text))
	return all
}

func (r *rig) stagedSides(t testing.TB) []string {
	return r.texts(t, "SELECT DISTINCT CAST(project AS String) AS side FROM merge('^staged_') ORDER BY side")
}

func (r *rig) rows(t testing.TB, project schema.Project) (rows int) {
	files, err := r.Lake.Files(t.Context(), project, 0, schema.QueryLimit)
	require.NoError(t, err)
	for _, f := range files {
		rows += int(f.Rows)
	}
	return rows
}

func show(all []series.Stored, batch *series.Batch) (shown []string) {
	batch.Sort(len(all))
	for _, s := range all {
		runs, _ := batch.Of(s.Place)
		for i := range runs {
			for _, p := range runs[i].Points() {
				shown = append(shown, fmt.Sprintf("%x %d %x", s.SeriesID, p.Point, p.Digest(s.Type)))
			}
		}
	}
	slices.Sort(shown)
	return shown
}

// requireAsInMainStore checks that a project's lake has once each point that its main store has.
func (r *rig) requireAsInMainStore(t *testing.T, project schema.Project) {
	t.Helper()
	require.NoError(t, r.ingester.Flush(t.Context()))
	var all []series.Stored
	places, want, got := map[schema.SeriesID]int{}, series.NewBatch(), series.NewBatch()
	for _, table := range []string{schema.PointsTable, schema.DistributionsTable} {
		var (
			kind                 proto.ColUInt8
			metric               proto.ColUInt64
			resource, attributes proto.ColUInt128
			rows                 = stored.NewPoints(table)
		)
		require.NoError(t, storage.EachRow(t.Context(), r.db, storage.Statement{
			SQL: "SELECT type, metric_id, resource_id, attributes_id, " + rows.SQL + " FROM " + table +
				" AS p JOIN (SELECT DISTINCT metric_id, type FROM metrics) AS m USING metric_id WHERE project = {project:String}",
			Parameters: map[string]any{"project": project},
		}, func(i int) error {
			id := storage.SeriesID(metric[i], resource[i], attributes[i])
			if _, found := places[id]; !found {
				places[id], all = len(all), append(all, series.Stored{SeriesID: id, Type: schema.MetricType(kind[i]), Place: len(all)})
			}
			want.AddRow(places[id], rows.Row(i, schema.MetricType(kind[i])), 0, schema.QueryLimit)
			return nil
		}, append([]proto.ColResult{&kind, &metric, &resource, &attributes}, rows.Results...)...))
	}
	require.NotEmpty(t, all)
	require.NoError(t, r.Lake.Load(t.Context(), project, all, 0, schema.QueryLimit, got, func(int64) error { return nil }))
	distinct := slices.Compact(show(all, want))
	require.Equal(t, distinct, show(all, got))
	require.Equal(t, len(distinct), r.rows(t, project))
}

type anyPoint interface {
	SetTimestamp(pcommon.Timestamp)
	SetStartTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
	Attributes() pcommon.Map
}

// request has points of every type in the two hours around midnight. Many of two requests share a time.
func request(rng *rand.Rand) []byte {
	place := func(p anyPoint) {
		at := midnight.Add(time.Duration(rng.IntN(12)-6)*10*time.Minute + time.Duration(rng.IntN(3)*499_999))
		p.SetTimestamp(pcommon.NewTimestampFromTime(at))
		p.SetStartTimestamp([]pcommon.Timestamp{0, 12345, pcommon.NewTimestampFromTime(at)}[rng.IntN(3)])
		p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(rng.IntN(12) == 0))
		p.Attributes().PutStr("route", []string{"", "/a", `"<é>\`}[rng.IntN(3)])
	}
	float := func() float64 {
		return []float64{float64(rng.IntN(300)) / 100, rng.NormFloat64(), math.NaN(), math.Inf(-1), math.Copysign(0, -1)}[rng.IntN(5)]
	}
	number := func(p pmetric.NumberDataPoint) {
		if place(p); rng.IntN(2) == 0 {
			p.SetDoubleValue(float())
		} else {
			p.SetIntValue([]int64{rng.Int64N(3), 1<<53 + 1, math.MaxInt64}[rng.IntN(3)])
		}
	}
	all := pmetric.NewMetrics()
	for pod := range 3 {
		resource := all.ResourceMetrics().AppendEmpty()
		resource.Resource().Attributes().PutStr("k8s.pod.name", fmt.Sprint("pod-", pod))
		metrics := resource.ScopeMetrics().AppendEmpty().Metrics()
		named := func(name string) pmetric.Metric {
			m := metrics.AppendEmpty()
			m.SetName(name)
			m.SetUnit("s")
			return m
		}
		for range 8 {
			temporality := pmetric.AggregationTemporality(1 + rng.IntN(2))
			number(named("level").SetEmptyGauge().DataPoints().AppendEmpty())
			sum := named("work.done").SetEmptySum()
			sum.SetAggregationTemporality(temporality)
			sum.SetIsMonotonic(rng.IntN(2) == 0)
			number(sum.DataPoints().AppendEmpty())

			explicit := named("wait").SetEmptyHistogram()
			explicit.SetAggregationTemporality(temporality)
			h, count := explicit.DataPoints().AppendEmpty(), rng.Uint64N(3)
			place(h)
			h.SetCount(count + 1)
			h.ExplicitBounds().FromRaw([]float64{float64(1 + rng.IntN(2))})
			h.BucketCounts().FromRaw([]uint64{count, 1})
			if rng.IntN(2) == 0 {
				h.SetSum(float())
				h.SetMax(float())
			}

			exponential := named("size").SetEmptyExponentialHistogram()
			exponential.SetAggregationTemporality(temporality)
			e := exponential.DataPoints().AppendEmpty()
			place(e)
			e.SetScale(rng.Int32N(4) - 1)
			e.SetCount(count + 3)
			e.SetZeroCount(count)
			e.SetMin(float())
			e.Negative().SetOffset(rng.Int32N(3))
			e.Negative().BucketCounts().FromRaw([]uint64{1})
			e.Positive().SetOffset(-rng.Int32N(3))
			e.Positive().BucketCounts().FromRaw([]uint64{1, 1, 0}[:2+rng.IntN(2)])

			s := named("pause").SetEmptySummary().DataPoints().AppendEmpty()
			place(s)
			s.SetCount(count)
			s.SetSum(float())
			for _, level := range []float64{0.5, 1}[:rng.IntN(3)] {
				q := s.QuantileValues().AppendEmpty()
				q.SetQuantile(level)
				q.SetValue(float())
			}
		}
	}
	encoded, _ := new(pmetric.ProtoMarshaler).MarshalMetrics(all)
	return encoded
}
