package system

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/call"
)

const (
	// Looks are charged to the system, and VictoriaMetrics caches /metrics for a second.
	lookEvery = time.Second
	// ClickHouse looks for merges at least this often.
	quietFor     = 5 * time.Second
	restDeadline = 15 * time.Minute
)

// Flush returns once every acknowledged point has left the system's write buffer.
func (s *System) Flush(ctx context.Context) error {
	if s.flush == "" {
		return nil
	}
	_, err := s.call(ctx, http.MethodPost, s.flush)
	return err
}

// Rest returns once nothing has waited to be written, no merge has run and the
// number of parts has stood still, for quietFor.
func (s *System) Rest(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, restDeadline)
	defer cancel()
	quietSince, lastParts := time.Now(), -1.0
	for {
		sums, err := s.scrape(ctx, s.busy, s.parts)
		if err != nil {
			return err
		}
		if busy, parts := sums[0], sums[1]; busy > 0 || parts != lastParts {
			quietSince, lastParts = time.Now(), parts
		} else if time.Since(quietSince) >= quietFor {
			return nil
		}
		if err := call.Sleep(ctx, lookEvery); err != nil {
			return fmt.Errorf("waiting for merges to rest: %w", err)
		}
	}
}

// Compacts reports whether Compact may be called.
func (s *System) Compacts() bool { return s.compact != "" }

// Compact forces a full merge, and returns the bytes that points and index then take.
func (s *System) Compact(ctx context.Context) (float64, error) {
	if _, err := s.call(ctx, http.MethodPost, s.compact); err != nil {
		return 0, err
	}
	if err := s.Rest(ctx); err != nil {
		return 0, err
	}
	sums, err := s.scrape(ctx, s.bytes)
	if err != nil {
		return 0, err
	}
	return sums[0], nil
}

// RollUp returns once Gaugehouse has rolled up every hour that is over.
func (s *System) RollUp(ctx context.Context) error {
	_, err := s.call(ctx, http.MethodPost, "/-/rollup")
	return err
}

// RollupBytes returns the part of Compact's bytes that Gaugehouse's rollups take.
func (s *System) RollupBytes(ctx context.Context) (float64, error) {
	sums, err := s.scrape(ctx, []selector{
		{name: "gaugehouse_clickhouse_bytes", label: "table", values: []string{"rollups"}},
		{name: "gaugehouse_clickhouse_bytes", label: "table", values: []string{"rollup_days"}},
	})
	if err != nil {
		return 0, err
	}
	return sums[0], nil
}
