package link

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/cluster"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/calls"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/peer"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func TestASlowReplicasBacklogDoesNotFailAWriteThatNeedsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(nil, new(peer.Network))
		write := func(away string) error {
			ctx, cancel := context.WithTimeout(t.Context(), calls.WriteTimeout)
			defer cancel()
			_, err := AskQuorum(ctx, l, cluster.Partition{"a", "b", "slow"}, Manner{Lane: schema.DefaultProject, Bytes: 1 << 20},
				func(_ context.Context, p *peer.Peer) (peer.None, error) {
					switch p.Address {
					case away:
						return peer.None{}, peer.ErrNoAnswer
					case "slow":
						time.Sleep(time.Second)
					}
					return peer.None{}, nil
				})
			return err
		}
		for range 100 {
			require.NoError(t, write(""))
		}
		synctest.Wait()
		require.NoError(t, write("a"))
	})
}
