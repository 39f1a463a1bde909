package collector_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
)

// startHeld returns a server whose ingester holds one request of each transport until release is closed.
func startHeld(t *testing.T) (s *server, release chan struct{}, results chan error) {
	entered := make(chan struct{})
	release, results = make(chan struct{}), make(chan error, 2)
	s = start(t, &recorder{answer: func(ctx context.Context) (ingester.Outcome, error) {
		entered <- struct{}{}
		select {
		case <-release:
		case <-ctx.Done():
		}
		return ingester.Outcome{}, ctx.Err()
	}}, "")
	go func() {
		_, err := s.call(t.Context(), []byte{1})
		results <- err
	}()
	go func() {
		r, err := s.send(http.MethodPost, "/v1/metrics", strings.NewReader("x"), "Content-Type", protobufType)
		if err == nil && r.code != http.StatusOK {
			err = fmt.Errorf("status %d", r.code)
		}
		results <- err
	}()
	<-entered
	<-entered
	return s, release, results
}

func TestShutdownFinishesRequests(t *testing.T) {
	s, release, results := startHeld(t)
	stopped := make(chan error, 1)
	go func() { stopped <- s.Shutdown(t.Context()) }()
	for _, listener := range []net.Listener{s.config.HTTP, s.config.GRPC} {
		require.Eventually(t, func() bool {
			conn, err := net.Dial("tcp", listener.Addr().String())
			if err == nil {
				_ = conn.Close()
			}
			return err != nil
		}, 10*time.Second, time.Millisecond)
	}
	require.Empty(t, stopped)
	close(release)
	require.NoError(t, <-results)
	require.NoError(t, <-results)
	require.NoError(t, <-stopped)
	require.NoError(t, s.Shutdown(t.Context()))
}

func TestShutdownCutsOffAtItsDeadline(t *testing.T) {
	s, _, results := startHeld(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, s.Shutdown(ctx), context.Canceled)
	require.Error(t, <-results)
	require.Error(t, <-results)
}
