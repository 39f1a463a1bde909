package system

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
)

// Configured gives Gaugehouse a configuration file.
func Configured(yaml string) Option {
	return func(s *System) error {
		s.args = append(s.args, "--config", s.configPath())
		return os.WriteFile(s.configPath(), []byte(yaml), 0o600)
	}
}

// StreamAggregating gives VictoriaMetrics rules of stream aggregation. It discards the points that they take.
func StreamAggregating(yaml string) Option {
	return func(s *System) error {
		path := filepath.Join(s.dir, "aggregation.yaml")
		s.args = append(s.args, "-streamAggr.config="+path)
		return os.WriteFile(path, []byte(yaml), 0o600)
	}
}

// CheckAggregated fails unless VictoriaMetrics' rules have taken some number of points.
func (s *System) CheckAggregated(ctx context.Context, points float64) error {
	taken, err := s.Gauge(ctx, "vm_streamaggr_matched_samples_total")
	if err == nil && taken != points {
		return fmt.Errorf("its rules took %.0f points of %.0f", taken, points)
	}
	return err
}

// Snapshotting lets Prometheus be asked for BlockBytes.
func Snapshotting(s *System) error {
	s.args = append(s.args, "--web.enable-admin-api")
	return nil
}

// BlockBytes has Prometheus write all its points as blocks, and returns their size. It is for one use.
func (s *System) BlockBytes(ctx context.Context) (total float64, err error) {
	if _, err := s.call(ctx, http.MethodPost, "/api/v1/admin/tsdb/snapshot"); err != nil {
		return 0, err
	}
	err = filepath.Walk(filepath.Join(s.dataDir(), "snapshots"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += float64(info.Size())
		}
		return err
	})
	return total, err
}

// Export has Gaugehouse finish its aggregates and move the raw points to the lake, and then flushes.
func (s *System) Export(ctx context.Context) error {
	if s.Kind == Gaugehouse {
		if _, err := s.call(ctx, http.MethodPost, "/-/lake"); err != nil {
			return err
		}
	}
	return s.Flush(ctx)
}

// Gauge returns the sum of one of the system's own metrics.
func (s *System) Gauge(ctx context.Context, name string) (float64, error) {
	sums, err := s.scrape(ctx, []selector{{name: name}})
	if err != nil {
		return 0, err
	}
	return sums[0], nil
}
