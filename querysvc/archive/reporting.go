package archive

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Past these, reading the keys of a scan's points costs more than it could save.
const (
	narrowHours   = 6
	narrowMetrics = 100
)

// Reporting returns the resources that have points of some metrics in a scan's hours, or nil if it cannot tell cheaply.
// Series are listed by the day, so where pods come and go, most of those listed have no points in a short range.
func (a Archive) Reporting(ctx context.Context, db storage.Runner, scan plan.Scan, horizons schema.Horizons, metrics map[schema.MetricID]schema.MetricType) (plan.Among, error) {
	first := scan.From.Hour()
	mayHaveMoved := a.TierAfter > 0 && time.Since(time.UnixMilli(int64((first.Day()+1).FirstHour().Start()))) > a.TierAfter
	if scan.To.Hour()-first >= narrowHours || len(metrics) > narrowMetrics || len(metrics) == 0 ||
		scan.From < horizons.Points || mayHaveMoved || scan.Project.Side().IsStaged() {
		return nil, nil
	}
	var id proto.ColUInt128
	found := plan.Among{}
	err := storage.EachRow(ctx, a.untilPointsChange(a.described, scan, db), scan.Reporting(metrics), func(i int) error {
		found = append(found, storage.SetID(id[i]))
		return nil
	}, &id)
	if errors.Is(err, storage.ErrUnavailable) && ctx.Err() == nil {
		return nil, nil // Rollups or the cache may answer without the points.
	}
	// In order, they give the same statement of series for as long as they stay the same.
	slices.SortFunc(found, schema.SetID.Compare)
	return slices.Compact(found), err
}
