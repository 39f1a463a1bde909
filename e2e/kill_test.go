package e2e

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	killSeed = flag.Uint64("seed", 0, "seed of the kill test's data and schedule; 0 draws one")
	kills    = flag.Int("kills", 50, "how often the kill test kills the server, and ClickHouse, at the least")
)

func TestKills(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*killSeed, rand.Uint64())
	// Not t.Log, which a time-out or a crash would swallow.
	fmt.Printf("kill test: repeat with go test ./e2e -run TestKills -seed %d\n", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	histories := []*history{
		newHistory("acme/shop", "web", random.Uint64()), newHistory("acme/shop", "worker", random.Uint64()),
		newHistory("acme/billing", "web", random.Uint64()), newHistory("globex/shop", "web", random.Uint64()),
	}
	s := serve(t, t.TempDir())
	l := startLoad(t.Context(), histories, random)
	t.Cleanup(func() { _ = l.finish() }) // After a failure elsewhere.
	l.target.Store(s)

	const wantRotations = 2
	var serverKills, clickHouseKills, deadPID int
	for min(serverKills, clickHouseKills) < *kills || rotations(t, s) < wantRotations {
		require.NoError(t, context.Cause(l.ctx))
		require.Less(t, serverKills, 10*max(*kills, 50), "the buffer does not rotate")
		// On a slow machine, kills could otherwise come faster than any answer.
		if (serverKills+clickHouseKills)%8 == 7 {
			l.awaitCheck(t)
		}
		// The order is random, but neither kind gets far ahead: repeated deaths slow ClickHouse's restarts.
		if random.IntN(4) < 2+serverKills-clickHouseKills {
			var pid int
			waitFor(t, "ClickHouse to be back", func() bool {
				pid = s.clickHousePID()
				return pid != 0 && pid != deadPID
			})
			pause(random, time.Second)
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
			deadPID = pid
			clickHouseKills++
			continue
		}
		pause(random, 600*time.Millisecond)
		s.signal(t, syscall.SIGKILL)
		l.target.Store(nil)
		require.Equal(t, -1, s.exitCode(t))
		serverKills++
		s = serve(t, s.dataDir)
		l.target.Store(s)
	}
	require.NoError(t, l.finish())

	var points int
	for _, h := range histories {
		h.awaitAll(t, s)
		points += len(h.snapshot()) * pointsPerBatch
	}
	s.stop(t)
	fmt.Printf("kill test: %d kills of the server and %d of ClickHouse; %d points, %d retries, %d resends, %d checks in mid-run, %d rotations\n",
		serverKills, clickHouseKills, points, l.retries.Load(), l.resends.Load(), l.checks.Load(), rotations(t, s))
}

// rotations counts from the buffer's segments, which are numbered from 1.
func rotations(t *testing.T, s *server) (count int) {
	t.Helper()
	segments, err := os.ReadDir(filepath.Join(s.dataDir, "buffer"))
	require.NoError(t, err)
	for _, segment := range segments {
		if number, err := strconv.Atoi(segment.Name()); err == nil {
			count = max(count, number-1)
		}
	}
	return count
}
