package active

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var projects = []schema.Project{{Tenant: "shop", Name: "web"}, {Tenant: "shop", Name: "cart"}, {Tenant: "bank", Name: "web"}}

func open(t testing.TB, dir string) *Tracker {
	tracker, err := Open(dir, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(tracker.journal.close)
	return tracker
}

func fleet(resources, each int) (keys []entry.SeriesKey) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range resources * each {
		keys = append(keys, entry.SeriesKey{Resource: uint64(i / each), Series: random.Uint64()})
	}
	return keys
}

func TestAgainstAModel(t *testing.T) {
	for seed := range uint64(10) {
		random, dir, all := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), fleet(4, 60)
		tracker := open(t, dir)
		ages := []map[entry.SeriesKey]slot{{}, {}, {}}
		own, shared := limits.Bound{Value: 100, Owner: "project"}, limits.Bound{Value: 160, Owner: "tenant"}
		for range 300 {
			switch n := random.IntN(100); {
			case n == 0:
				tracker.Close()
				tracker = open(t, dir)
			case n < 50:
				tracker.sweep()
				for _, of := range ages {
					for key := range of {
						if of[key]++; of[key] > maxAge {
							delete(of, key)
						}
					}
				}
			default:
				p, from := random.IntN(3), random.IntN(len(all))
				keys := slices.Repeat(all[from:min(from+random.IntN(70), len(all))], 1+random.IntN(2))
				if random.IntN(2) == 0 {
					random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
				}
				want, neighbour := map[entry.SeriesKey]struct{}{}, []int{len(ages[1]), len(ages[0]), 0}[p]
				for _, key := range keys {
					if _, known := ages[p][key]; known || len(ages[p]) < 100 && len(ages[p])+neighbour < 160 {
						ages[p][key] = 0
					} else {
						want[key] = struct{}{}
					}
				}
				got, over := tracker.Admit(projects[p], keys, own, shared)
				if require.Equal(t, len(want) > 0, over != nil, "seed %d", seed); over != nil {
					require.Equal(t, want, got, "seed %d", seed)
					require.EqualValues(t, len(want), over.Asked-over.Allowed)
				}
				ownCount, sharedCount := tracker.Count(projects[p])
				require.Equal(t, []int{len(ages[p]), len(ages[p]) + neighbour}, []int{int(ownCount), int(sharedCount)}, "seed %d", seed)
			}
		}
	}
}

func TestConcurrentWritersFillTheLimitExactly(t *testing.T) {
	tracker := open(t, t.TempDir())
	var (
		writers  sync.WaitGroup
		rejected atomic.Int64
	)
	for keys := range slices.Chunk(fleet(8, 500), 500) {
		writers.Go(func() {
			for some := range slices.Chunk(keys, 7) {
				unwanted, _ := tracker.Admit(projects[keys[0].Resource%2], some, limits.Bound{}, limits.Bound{Value: 1234})
				rejected.Add(int64(len(unwanted)))
			}
		})
	}
	tracker.save(false)
	writers.Wait()
	require.EqualValues(t, 4000-1234, rejected.Load())
	require.EqualValues(t, 1234, open(t, tracker.journal.dir).Total(), "with no Close, as after kill -9")
}

func TestATornJournalKeepsItsWholeRecords(t *testing.T) {
	tracker := open(t, t.TempDir())
	for keys := range slices.Chunk(fleet(2, 10), 10) {
		_, _ = tracker.Admit(projects[0], keys, limits.Bound{}, limits.Bound{})
	}
	path := tracker.journal.path(tracker.journal.number)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()-3))
	require.EqualValues(t, 10, open(t, tracker.journal.dir).Total())
}

func TestSilentSeriesEndAndLeaveNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := open(t, t.TempDir())
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go tracker.Run(ctx)
		_, _ = tracker.Admit(projects[0], fleet(2, 10), limits.Bound{}, limits.Bound{})
		time.Sleep(Window + time.Second)
		require.EqualValues(t, 20, tracker.Total())
		time.Sleep(sweepEvery)
		for name := range tracker.tenants.Range {
			require.Fail(t, "a tenant is left", name)
		}
		require.Zero(t, open(t, tracker.journal.dir).Total())
	})
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkAdmit sends a million known series, 5,000 in a request.
func BenchmarkAdmit(b *testing.B) {
	for _, shuffled := range []bool{false, true} {
		b.Run(fmt.Sprint("shuffled=", shuffled), func(b *testing.B) {
			keys, before := fleet(5000, 200), liveBytes()
			tracker := open(b, b.TempDir())
			export := func() {
				for request := range slices.Chunk(keys, 5000) {
					_, _ = tracker.Admit(projects[0], request, limits.Bound{}, limits.Bound{Value: 1e7})
				}
			}
			export()
			tracker.sweep()
			for pod := range slices.Chunk(keys, 200) {
				if shuffled {
					rand.Shuffle(len(pod), func(i, j int) { pod[i], pod[j] = pod[j], pod[i] })
				}
			}
			for b.Loop() {
				export()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/point")
			b.ReportMetric((liveBytes()-before)/float64(tracker.Total()), "bytes/series")
			runtime.KeepAlive(keys)
		})
	}
}
