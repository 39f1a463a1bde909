package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var upkeepRounds = flag.Int("upkeep-rounds", 2, "how many projects are rolled up and expired under SIGKILL, with three kills each")

func TestKillsDuringRollupAndExpiry(t *testing.T) {
	t.Parallel()
	const rollUp, retention = "/-/rollup", "/api/admin/v1/retention"
	seed := cmp.Or(*killSeed, rand.Uint64())
	fmt.Printf("repeat with go test ./e2e -run TestKillsDuringRollupAndExpiry -seed %d\n", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	s := serve(t, t.TempDir())
	// A call that meets a restarting ClickHouse is tried again.
	insist := func(what string, try func() error) {
		var err error
		waitFor(t, what, func() bool {
			err = try()
			return !retryable(err)
		})
		require.NoError(t, err, what)
	}
	operate := func(path string) error {
		if _, err := call(http.MethodPost, s.http+path, nil); err != nil && !strings.Contains(err.Error(), "status 204") {
			return err
		}
		return nil
	}
	var kills, cutShort int
	killDuring := func(path string) {
		insist("a flush", s.flush)
		var calling sync.WaitGroup
		calling.Go(func() {
			if operate(path) != nil {
				cutShort++
			}
		})
		pause(random, 150*time.Millisecond)
		if kills++; kills%2 == 0 {
			require.NoError(t, syscall.Kill(s.clickHousePID(), syscall.SIGKILL))
			calling.Wait()
			return
		}
		s.signal(t, syscall.SIGKILL)
		require.Equal(t, -1, s.exitCode(t))
		calling.Wait()
		s = serve(t, s.dataDir)
	}

	var histories []*history
	checkAll := func() {
		for _, h := range histories {
			insist("an answer", func() error { return h.checkHours(s) })
		}
	}
	for round := range *upkeepRounds {
		h := newHistory(fmt.Sprint("acme/", round), "web", random.Uint64())
		// Its batches lie on both sides of a midnight.
		h.origin = time.Now().Add(-10 * 24 * time.Hour).Truncate(24 * time.Hour).Add(-9 * slot)
		histories = append(histories, h)
		var batches []batch
		for range 18 {
			b, err := h.next()
			require.NoError(t, err)
			batches = append(batches, b)
			h.acknowledge(b)
		}
		sendThird := func(third int) {
			for i := third; i < len(batches); i += 3 {
				require.NoError(t, s.export(h.project, batches[i].request))
			}
		}
		sendThird(0)
		killDuring(rollUp)
		sendThird(1)
		sendThird(0)
		killDuring(rollUp)
		sendThird(2)
		h.awaitAll(t, s)
		checkAll()

		_, err := call(http.MethodPut, s.http+retention, fmt.Appendf(nil, `{"scope":%q,"retention":"1d","rollupRetention":"1y"}`, h.project))
		require.NoError(t, err)
		killDuring(retention + "/expire")
		checkAll()
		insist("expiry", func() error { return operate(retention + "/expire") })
		insist("rollups", func() error { return operate(rollUp) })
		checkAll()
	}
	require.Equal(t, *upkeepRounds, strings.Count(get(t, s.http+retention), "pointsFrom"), "each project has only rollups left")
	s.stop(t)
	fmt.Printf("%d of %d kills cut a call short\n", cutShort, kills)
}

// checkHours reads back all batches by the hour, as rollups can.
func (h *history) checkHours(s *server) error {
	type cell struct {
		query string
		end   int64
	}
	want, queries := map[cell]float64{}, object{}
	for _, r := range readings {
		query := selection(r.function, filter("__name__", "eq", r.metric))
		query["groupBy"] = object{"function": "sum"}
		queries[r.String()] = query
		for n, totals := range h.snapshot() {
			want[cell{r.String(), h.slotStart(n).Truncate(time.Hour).Add(time.Hour).Unix()}] += totals[r]
		}
	}
	start := h.origin.Truncate(time.Hour)
	results, err := s.query(h.project, object{"start": start.Unix(), "end": start.Add(3 * time.Hour).Unix(), "step": 3600, "queries": queries})
	if err != nil {
		return err
	}
	for _, r := range results {
		for _, point := range r.Points {
			want[cell{r.Query, int64(point[0])}] -= point[1]
		}
	}
	for at, missing := range want {
		if missing != 0 {
			return fmt.Errorf("%s: the %s at %d is short by %.0f", h.project, at.query, at.end, missing)
		}
	}
	return nil
}
