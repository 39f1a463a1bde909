package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
)

// Written holds the series of a rule's last write, which need a stale marker once they end.
type Written []labels.Labels

// Write stores the series, and a stale marker for each that has ended.
func (w *Written) Write(to storage.AppendableV2, series promql.Vector, at time.Time) error {
	appender := to.AppenderV2(context.Background())
	var refused error
	add := func(s promql.Sample) {
		_, err := appender.Append(0, s.Metric, 0, at.UnixMilli(), s.F, nil, s.H, storage.AOptions{})
		refused = cmp.Or(refused, err)
	}
	written, goesOn := make(Written, len(series)), make(map[uint64]bool, len(series))
	for i, s := range series {
		add(s)
		written[i], goesOn[s.Metric.Hash()] = s.Metric, true
	}
	for _, earlier := range *w {
		if !goesOn[earlier.Hash()] {
			add(promql.Sample{Metric: earlier, F: math.Float64frombits(value.StaleNaN)})
		}
	}
	err := appender.Commit()
	// At the limit of series, those that were known have been stored.
	if err == nil || errors.As(err, new(*limits.Exceeded)) {
		*w = written
	}
	if err = cmp.Or(err, refused); err != nil {
		return fmt.Errorf("write the results: %w", err)
	}
	return nil
}
