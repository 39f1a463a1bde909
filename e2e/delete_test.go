package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const deletesPath = "/api/admin/v1/deletes"

// forget expects nothing of the batches from one on.
func (h *history) forget(first int) { clear(h.snapshot()[first:]) }

func awaitDeletes(t *testing.T, s *server) {
	t.Helper()
	waitFor(t, "the deletes to be done", func() bool {
		listed := get(t, s.http+deletesPath)
		return strings.Count(listed, `"state":`) == strings.Count(listed, `"state":"done"`)
	})
}

func TestKillsDuringDeletes(t *testing.T) {
	t.Parallel()
	const batches, kept = 12, 7
	seed := cmp.Or(*killSeed, rand.Uint64())
	fmt.Printf("repeat with go test ./e2e -run TestKillsDuringDeletes -seed %d\n", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	s := serve(t, t.TempDir())
	var histories []*history
	states := map[string]int{}
	for round := range 2 * *upkeepRounds {
		h, spared := newHistory(fmt.Sprint("acme/", round), "web", random.Uint64()), newHistory(fmt.Sprint("acme/", round), "db", random.Uint64())
		h.origin = h.origin.Truncate(24 * time.Hour).Add(-9 * slot)
		spared.origin, histories = h.origin, append(histories, h, spared)
		// Some points have rollups, and some are still in the buffer.
		h.send(t, s, batches-2)
		spared.send(t, s, batches)
		_, err := call(http.MethodPost, s.http+"/-/rollup", nil)
		require.NoError(t, err)
		h.send(t, s, 2)

		answered := make(chan error, 1)
		asked := fmt.Appendf(nil, `{"scope":%q,"match":["{service_name='web'}"],"start":%q}`, h.project, h.slotStart(kept).Add(time.Second).Format(time.RFC3339))
		go func(url string) {
			_, err := call(http.MethodPost, url, asked)
			answered <- err
		}(s.http + deletesPath)
		// Odd rounds wait for the removal, and even ones for the tombstone, so that a slow machine tests the same.
		state := [...]string{"hiding", "removing"}[round%2]
		for ours := fmt.Sprintf("%q", h.project); ; time.Sleep(time.Millisecond) {
			listed := get(t, s.http+deletesPath)
			if newest, _, _ := strings.Cut(listed, "},{"); strings.Contains(newest, ours) && (strings.Contains(newest, state) || strings.Contains(newest, `"done"`)) {
				break
			}
			if len(answered) > 0 {
				require.NoError(t, <-answered)
			}
		}
		pause(random, 200*time.Millisecond)
		_, latest, _ := strings.Cut(get(t, s.http+deletesPath), `"state":"`)
		latest, _, _ = strings.Cut(latest, `"`)
		states[latest]++
		if round%4 == 2 {
			require.NoError(t, syscall.Kill(s.clickHousePID(), syscall.SIGKILL))
		} else {
			s.killBoth(t)
			s = serve(t, s.dataDir)
		}

		h.forget(kept)
		h.awaitAll(t, s)
		// A later write lies within the range of the delete, which may not have been removed yet.
		for h.made < batchesPerPod {
			_, err := h.next()
			require.NoError(t, err)
			h.acknowledge(batch{})
		}
		h.send(t, s, 2)
		awaitDeletes(t, s)
		for _, h := range histories {
			h.awaitAll(t, s)
		}
	}
	s.stop(t)
	fmt.Println("states at the kills:", states)
}

func TestDeleteCommands(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	shop, blog, other := newHistory("acme/shop", "web", 1), newHistory("acme/blog", "web", 2), newHistory("acme2/shop", "web", 3)
	all := []*history{shop, blog, other}
	for _, h := range all {
		h.send(t, s, 2)
	}
	checkAll := func() {
		t.Helper()
		for _, h := range all {
			require.NoError(t, h.checkAll(s))
		}
	}
	require.Equal(t, fmt.Sprintf("acme/shop: %d series, %d points", seriesPerMetric, 2*seriesPerMetric*pointsPerSeries),
		succeed(t, "delete", "--url", s.http, "acme/shop", "--metric", "histogram", "--dry-run"))
	unconfirmed := launch(t, binary, "delete", "--url", s.http, "acme/shop", "--all")
	require.NotZero(t, unconfirmed.exitCode(t))
	require.Contains(t, unconfirmed.output("stderr"), "nothing was deleted")
	checkAll()

	succeed(t, "delete", "--url", s.http, "acme/shop", "--metric", "histogram", "--yes")
	for _, totals := range shop.snapshot() {
		delete(totals, reading{"count", "histogram"})
		delete(totals, reading{"sum", "histogram"})
	}
	checkAll()

	succeed(t, "delete", "--url", s.http, "acme/*", "--all", "--yes")
	shop.forget(0)
	blog.forget(0)
	checkAll()
	awaitDeletes(t, s)
	require.Equal(t, 3, strings.Count(succeed(t, "deletes", "--url", s.http), " done "))
	s.stop(t)
	s = serve(t, s.dataDir)
	checkAll()
	names, err := call(http.MethodGet, s.http+"/api/v1/labels", nil, "X-Scope-OrgID", blog.project)
	require.NoError(t, err)
	require.JSONEq(t, `{"status":"success","data":[]}`, string(names))
}
