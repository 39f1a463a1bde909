package promapi

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/ingester/hot"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/admission"
)

const (
	// headSpan stands in for Prometheus's head block.
	headSpan = time.Hour
	// These are Prometheus's own.
	defaultStats, maxStats = 10, 10_000
)

type tsdbStatus struct {
	Head struct {
		Series     int   `json:"numSeries"`
		LabelPairs int   `json:"numLabelPairs"`
		Chunks     int   `json:"chunkCount"`
		MinTime    int64 `json:"minTime"`
		MaxTime    int64 `json:"maxTime"`
	} `json:"headStats"`
	SeriesByMetric []stat `json:"seriesCountByMetricName"`
	ValuesByLabel  []stat `json:"labelValueCountByLabelName"`
	BytesByLabel   []stat `json:"memoryInBytesByLabelName"`
	SeriesByPair   []stat `json:"seriesCountByLabelValuePair"`
}

type stat struct {
	Name  string `json:"name"`
	Value uint64 `json:"value"`
}

// greatest keeps the first few of the stats that it is given, by value and then by name.
type greatest struct {
	limit int
	kept  []stat
	// least is a value below which none can be among them.
	least uint64
}

func (g *greatest) add(value uint64, name ...string) {
	if value < g.least {
		return
	}
	if g.kept = append(g.kept, stat{strings.Join(name, "="), value}); len(g.kept) > 2*g.limit {
		g.least = g.sorted()[g.limit-1].Value
	}
}

func (g *greatest) sorted() []stat {
	slices.SortFunc(g.kept, func(a, b stat) int { return cmp.Or(cmp.Compare(b.Value, a.Value), strings.Compare(a.Name, b.Name)) })
	g.kept = g.kept[:min(len(g.kept), g.limit)]
	return g.kept
}

func (a *API) tsdbStatus(c *call) (any, error) {
	limit, err := c.limit()
	if text := c.request.Form.Get("limit"); text == "" {
		limit = defaultStats
	} else if err != nil || limit < 1 || limit > maxStats {
		return nil, invalid("limit", "%.100q is not a whole number from 1 to %d", text, maxStats)
	}
	store, err := c.open(admission.Query{API: "status/tsdb"})
	if err != nil {
		return nil, err
	}
	var status tsdbStatus
	head, now := &status.Head, time.Now()
	head.MinTime, head.MaxTime = now.Add(-headSpan).UnixMilli(), now.UnixMilli()
	r, err := store.Range(head.MinTime, head.MaxTime)
	if err != nil {
		return nil, err
	}
	mark := c.turn.Mark()
	census, err := r.Census(c.ctx)
	if errors.Is(err, hot.ErrMoved) {
		c.turn.Rewind(mark)
		census, err = r.FromClickHouse().Census(c.ctx)
	}
	if err != nil {
		return nil, err
	}
	// A row holds an hour of a series, as a chunk would.
	head.Series, head.Chunks, head.LabelPairs = census.Series, census.Series, len(census.Pairs)

	top := func() *greatest { return &greatest{limit: limit, kept: []stat{}} }
	metrics, pairs, values, bytes := top(), top(), top(), top()
	valuesOf, bytesOf := map[string]uint64{}, map[string]uint64{}
	for pair, series := range census.Pairs {
		if pairs.add(uint64(series), pair.Name, pair.Value); pair.Name == model.MetricNameLabel {
			metrics.add(uint64(series), pair.Value)
		}
		valuesOf[pair.Name]++
		bytesOf[pair.Name] += labels.SizeOfLabels(pair.Name, pair.Value, uint64(series))
	}
	for name := range valuesOf {
		values.add(valuesOf[name], name)
		bytes.add(bytesOf[name], name)
	}
	status.SeriesByMetric, status.SeriesByPair, status.ValuesByLabel, status.BytesByLabel = metrics.sorted(), pairs.sorted(), values.sorted(), bytes.sorted()
	return status, nil
}
