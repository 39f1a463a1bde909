package console

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake/reach"
	"gitlab.com/gaugehouse/gaugehouse/internal/sqltext"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// The views of raw points last for one statement, since the lake's files change. They have the columns of the plain views.

// lakeColumns are those that docs/lake.md describes.
const lakeColumns = `name String, type String, unit String, resource String, attributes String,
	time DateTime64(6, 'UTC'), start_time Nullable(DateTime64(6, 'UTC')), value Nullable(Float64), int_value Nullable(Int64),
	sum Nullable(Float64), min Nullable(Float64), max Nullable(Float64),
	bounds Array(Float64), bucket_counts Array(Int64), float_bucket_counts Array(Float64), quantiles Array(Float64),
	scale Nullable(Int32), negative_offset Nullable(Int32), negative_width Nullable(Int32), positive_offset Nullable(Int32),
	time_nanos Int32, start_time_nanos Int32, flags Int32, metric_id Int64, resource_id FixedString(16), attributes_id FixedString(16)`

// A file's path ends in group/project/data/name.
const (
	firstColumns = `arrayStringConcat(arraySlice(splitByChar('/', _path), -4, 2), '/') AS project, name,
	f.type AS type, unit,
	mapSort(mapUpdate(JSONExtract(resource, 'Map(String, String)'), JSONExtract(f.attributes, 'Map(String, String)'))) AS attributes,
	fromUnixTimestamp64Nano(toUnixTimestamp64Nano(f.start_time) + start_time_nanos, 'UTC') AS start_time,
	fromUnixTimestamp64Nano(toUnixTimestamp64Nano(f.time) + time_nanos, 'UTC') AS time,
	toBool(bitAnd(flags, 1)) AS is_delta, toBool(bitAnd(flags, 2)) AS is_stale`
	lastColumns = `reinterpretAsUInt64(f.metric_id) AS metric_id, reinterpretAsUInt128(reverse(f.resource_id)) AS resource_id,
	reinterpretAsUInt128(reverse(f.attributes_id)) AS attributes_id`
	isNumber = "f.type IN ('gauge', 'counter', 'up_down_counter')"
)

// rawViews has for each its view of staging, and the same columns from the lake.
var rawViews = map[string]struct{ staged, fromLake string }{
	"raw_points": {"stored_points", `SELECT ` + firstColumns + `, value,
	if(bitAnd(flags, 64) = 0, coalesce(f.int_value, accurateCastOrNull(value, 'Int64')), NULL) AS int_value, ` + lastColumns + `
FROM lake_files AS f WHERE ` + isNumber},

	"raw_distributions": {"stored_distributions", `WITH ifNull(f.scale = -53, 0) AS is_custom,
	f.type = 'exponential_histogram' AND NOT is_stale AND NOT is_custom AS is_exponential,
	if(bitAnd(flags, 64) != 0, float_bucket_counts, CAST(bucket_counts AS Array(Float64))) AS counts, ifNull(negative_width, 0) AS negatives
SELECT ` + firstColumns + `, toBool(bitAnd(flags, 128)) AS is_gauge, value AS count, sum, min, max,
	if(f.type = 'histogram' OR is_custom, f.bounds, []) AS bounds,
	multiIf(f.type = 'histogram', counts, is_custom, arrayPopFront(counts), []) AS buckets,
	if(is_exponential, f.scale, NULL) AS scale, if(is_exponential, f.bounds[1], NULL) AS zero_threshold, if(is_exponential, counts[1], NULL) AS zero_count,
	if(is_exponential, f.negative_offset, NULL) AS negative_offset, if(is_exponential, arraySlice(counts, 2, negatives), []) AS negative_buckets,
	if(is_exponential, f.positive_offset, NULL) AS positive_offset, if(is_exponential, arraySlice(counts, 2 + negatives), []) AS positive_buckets,
	arrayZip(arrayResize(f.bounds, length(f.quantiles)), f.quantiles) AS quantiles, ` + lastColumns + `
FROM lake_files AS f WHERE NOT ` + isNumber},
}

// rawRead is what a statement needs of the lake. The zero one needs nothing.
type rawRead struct {
	listing *reach.Listing
	table   *reach.Table
}

// openRaw gives a session the views of raw points that a statement names. Its result must be closed, also after an error.
func (c *Console) openRaw(ctx context.Context, session driver.Conn, words sqltext.Statement) (r rawRead, err error) {
	var definitions []string
	for name, view := range rawViews {
		if !slices.Contains(words.Names, name) {
			continue
		}
		if r.listing == nil {
			if r, err = c.listLake(ctx); err != nil {
				return r, err
			} else if r.table != nil {
				definitions = append(definitions, "CREATE TEMPORARY TABLE lake_files ("+lakeColumns+") ENGINE = "+r.table.Engine())
			}
		}
		rows := "SELECT splitByChar('#', store)[1] AS project, * EXCEPT store FROM (SELECT project AS store, * EXCEPT project FROM " +
			view.staged + " WHERE match(project, '#(raw|copied)$'))"
		if r.table != nil {
			rows += " UNION ALL " + view.fromLake
		}
		definitions = append(definitions, "CREATE TEMPORARY VIEW "+name+" AS SELECT DISTINCT * FROM ("+rows+")")
	}
	for _, definition := range definitions {
		if err := session.Exec(clickhouse.Context(ctx, clickhouse.WithSettings(r.settings())), definition); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (c *Console) listLake(ctx context.Context) (r rawRead, err error) {
	listing, err := c.Way.List(ctx, nil, -schema.QueryLimit, schema.QueryLimit)
	if r.listing = &listing; err != nil || len(listing.Files) == 0 {
		return r, err
	}
	table, err := c.Way.Open(listing.Files)
	if err != nil {
		return r, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	r.table = &table
	return r, nil
}

func (r rawRead) settings() clickhouse.Settings {
	all := clickhouse.Settings{}
	if r.table != nil {
		for name, value := range r.table.Settings {
			all[name] = value
		}
	}
	return all
}

// check comes after the statement.
func (r rawRead) check(ctx context.Context) error {
	if r.listing == nil {
		return nil
	}
	return r.listing.CheckCurrent(ctx)
}

func (r rawRead) close() {
	if r.table != nil {
		r.table.Close()
	}
}
