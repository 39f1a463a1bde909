package storage

import (
	"context"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/client_golang/prometheus"
)

var (
	upDesc     = prometheus.NewDesc("gaugehouse_clickhouse_up", "Whether ClickHouse answered this scrape.", nil, nil)
	mergesDesc = prometheus.NewDesc("gaugehouse_clickhouse_merges", "Merges that are running.", nil, nil)
	partsDesc  = prometheus.NewDesc("gaugehouse_clickhouse_parts", "Active parts.", []string{"table"}, nil)
	bytesDesc  = prometheus.NewDesc("gaugehouse_clickhouse_bytes", "Bytes on disk of the active parts.", []string{"table"}, nil)
)

const usageTimeout = 3 * time.Second

// Describe implements prometheus.Collector.
func (c *Client) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{upDesc, mergesDesc, partsDesc, bytesDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector by asking ClickHouse.
func (c *Client) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), usageTimeout)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	var (
		table                proto.ColStr
		parts, bytes, merges proto.ColUInt64
		running              uint64
	)
	err := c.Run(ctx, Statement{SQL: `
		SELECT name, assumeNotNull(active_parts) AS parts, assumeNotNull(total_bytes) AS bytes,
			assumeNotNull((SELECT count() FROM system.merges WHERE database = currentDatabase())) AS merges
		FROM system.tables WHERE database = currentDatabase() AND endsWith(engine, 'MergeTree')`},
		Results(&table, &parts, &bytes, &merges),
		func(rows int) error {
			for i := range rows {
				gauge(partsDesc, parts[i], table.Row(i))
				gauge(bytesDesc, bytes[i], table.Row(i))
				running = merges[i]
			}
			return nil
		})
	if err != nil {
		gauge(upDesc, 0)
		return
	}
	gauge(upDesc, 1)
	gauge(mergesDesc, running)
}
