-- +goose NO TRANSACTION
-- +goose Up

-- Views for people who write SQL. They show each point once, and still show
-- expired points until their day is dropped. A condition on project narrows the scan.
-- Those named stored_ are the parts of the others. They show each side under its own key, and are not documented.

-- A series' own attributes win over its resource's.
CREATE OR REPLACE VIEW stored_series AS
SELECT project, name, prometheus_name, is_verbatim, type, unit, description, metadata,
    mapSort(mapUpdate(resource_attributes, own_attributes)) AS attributes,
    metric_id, resource_id, attributes_id
FROM (
    SELECT project, metric_id, resource_id, attributes_id, CAST(any(attributes) AS Map(String, String)) AS own_attributes
    FROM series GROUP BY ALL
) AS s
JOIN (
    SELECT project, resource_id, CAST(any(attributes) AS Map(String, String)) AS resource_attributes
    FROM resources GROUP BY ALL
) AS r USING (project, resource_id)
JOIN (
    SELECT project, metric_id, name, prometheus_name, unit,
        ['gauge', 'counter', 'up_down_counter', 'histogram', 'exponential_histogram', 'summary'][any(type)] AS type,
        toBool(any(verbatim)) AS is_verbatim,
        argMax(description, seen) AS description, argMax(metadata, seen) AS metadata
    FROM metrics GROUP BY project, metric_id, name, prometheus_name, unit
) AS m USING (project, metric_id);

CREATE OR REPLACE VIEW plain_series AS
SELECT * FROM stored_series WHERE position(project, '#') = 0;

-- The next two drop twins by grouping each table on its key. With optimize_aggregation_in_order, that holds one
-- series' hour at a time. A point is a tuple of what is shown of it, so that twins in different forms are equal.

-- Gauges and sums. A stale point has no value, and only one sent as an integer has int_value.
CREATE OR REPLACE VIEW stored_points AS
WITH point.1 AS start_nano, point.2 AS time_nano, point.3 AS bits, point.4 AS number
SELECT project, name, type, unit, attributes,
    fromUnixTimestamp64Nano(nullIf(start_nano, 0), 'UTC') AS start_time, fromUnixTimestamp64Nano(time_nano, 'UTC') AS time,
    toBool(bitAnd(bits, 1)) AS is_delta, toBool(bitAnd(bits, 2)) AS is_stale,
    multiIf(is_stale, NULL, bitAnd(bits, 64) != 0, reinterpretAsFloat64(number), toFloat64(number)) AS value,
    if(bitAnd(bits, 2 + 64) = 0, number, NULL) AS int_value,
    metric_id, resource_id, attributes_id
FROM (
    WITH length(times) AS n, arrayMap(
        (unix_nano, span, stored) -> (
            if(bitAnd(flags, 1), unix_nano - span, start), unix_nano, bitAnd(flags, if(bitAnd(flags, 2), 1 + 2, 1 + 64)),
            multiIf(bitAnd(flags, 2), 0, form = 255 OR bitAnd(flags, 64) = 0, stored, reinterpretAsInt64(stored / intExp10(form)))),
        arrayMap((ms, ns) -> (toInt64(hour) * 3600000 + ms) * 1000000 + ns, times, arrayResize(nanos, n)), arrayResize(spans, n), values) AS of_row
    SELECT project, metric_id, hour, resource_id, attributes_id, arrayJoin(arrayDistinct(groupArrayArray(of_row))) AS point FROM points
    GROUP BY project, metric_id, hour, resource_id, attributes_id
    UNION ALL
    SELECT project, metric_id, hour, resource_id, attributes_id, arrayJoin(arrayDistinct(groupArrayArray(of_row))) AS point FROM staged_points
    GROUP BY project, metric_id, hour, resource_id, attributes_id
) AS p
JOIN stored_series USING (project, metric_id, resource_id, attributes_id);

-- Histograms and summaries. What a point's type lacks, or its sender left out, is NULL or empty.
-- Counts are Float64, since a native histogram's need not be whole. One with custom buckets has bounds and buckets.
CREATE OR REPLACE VIEW stored_distributions AS
WITH point.1 AS start_nano, point.2 AS time_nano, point.3 AS bits, point.4 AS number, point.5 AS edges, point.6 AS counts,
    point.7 AS stored_sum, point.8 AS stored_min, point.9 AS stored_max, point.10 AS at_levels,
    point.11 AS stored_scale, point.12 AS negative_from, point.13 AS negative_width, point.14 AS positive_from,
    stored_scale = -53 AS is_custom, type = 'exponential_histogram' AND NOT is_stale AND NOT is_custom AS is_exponential
SELECT project, name, type, unit, attributes,
    fromUnixTimestamp64Nano(nullIf(start_nano, 0), 'UTC') AS start_time, fromUnixTimestamp64Nano(time_nano, 'UTC') AS time,
    toBool(bitAnd(bits, 1)) AS is_delta, toBool(bitAnd(bits, 2)) AS is_stale, toBool(bitAnd(bits, 128)) AS is_gauge,
    if(is_stale, NULL, number) AS count,
    if(bitAnd(bits, 8), stored_sum, NULL) AS sum,
    if(bitAnd(bits, 16), stored_min, NULL) AS min,
    if(bitAnd(bits, 32), stored_max, NULL) AS max,
    if(type = 'histogram' OR is_custom, edges, []) AS bounds,
    multiIf(type = 'histogram', counts, is_custom, arrayPopFront(counts), []) AS buckets,
    if(is_exponential, stored_scale, NULL) AS scale,
    if(is_exponential, edges[1], NULL) AS zero_threshold,
    if(is_exponential, counts[1], NULL) AS zero_count,
    if(is_exponential, negative_from, NULL) AS negative_offset,
    if(is_exponential, arraySlice(counts, 2, negative_width), []) AS negative_buckets,
    if(is_exponential, positive_from, NULL) AS positive_offset,
    if(is_exponential, arraySlice(counts, 2 + negative_width), []) AS positive_buckets,
    arrayZip(arrayResize(edges, length(at_levels)), at_levels) AS quantiles,
    metric_id, resource_id, attributes_id
FROM (
    WITH length(times) AS n, intDiv(length(d.quantiles), n) AS levels, arrayMap(
        (unix_nano, span, stored, of_buckets, total, least, most, of_levels, exponent, negative_first, negatives, positive_first) -> (
            if(bitAnd(flags, 1), unix_nano - span, start), unix_nano, bitAnd(flags, bitNot(toUInt8(4 + 64))),
            multiIf(bitAnd(flags, 2), 0, form = 255, reinterpretAsFloat64(stored), stored / intExp10(form)),
            d.bounds, of_buckets, total, least, most, of_levels, exponent, negative_first, negatives, positive_first),
        arrayMap((ms, ns) -> (toInt64(hour) * 3600000 + ms) * 1000000 + ns, times, arrayResize(nanos, n)), arrayResize(spans, n), values,
        -- A lambda that sliced these arrays would copy each of them once for every point.
        arrayReduceInRanges('groupArray', arrayMap((width, last) -> (last - width + 1, toUInt32(width)), widths, arrayCumSum(widths)),
            if(bitAnd(flags, 64), arrayMap(reinterpretAsFloat64, d.buckets), CAST(d.buckets AS Array(Float64)))),
        arrayResize(sums, n), arrayResize(mins, n), arrayResize(maxes, n),
        arrayReduceInRanges('groupArray', arrayMap(i -> (i * levels + 1, levels), range(n)), d.quantiles),
        arrayResize(scales, n), arrayResize(negative_offsets, n), arrayResize(negative_widths, n), arrayResize(positive_offsets, n)) AS of_row
    SELECT project, metric_id, hour, resource_id, attributes_id, arrayJoin(arrayDistinct(groupArrayArray(of_row))) AS point FROM distributions AS d
    GROUP BY project, metric_id, hour, resource_id, attributes_id
    UNION ALL
    SELECT project, metric_id, hour, resource_id, attributes_id, arrayJoin(arrayDistinct(groupArrayArray(of_row))) AS point FROM staged_distributions AS d
    GROUP BY project, metric_id, hour, resource_id, attributes_id
) AS p
JOIN stored_series USING (project, metric_id, resource_id, attributes_id);

CREATE OR REPLACE VIEW plain_points AS
SELECT * FROM stored_points WHERE position(project, '#') = 0;

CREATE OR REPLACE VIEW plain_distributions AS
SELECT * FROM stored_distributions WHERE position(project, '#') = 0;

-- An aggregate's start is its revision. Of one series and time the latest counts, and if that is stale, none does.
CREATE OR REPLACE VIEW aggregated_points AS
SELECT splitByChar('#', store)[1] AS project, name, type, unit, attributes, splitByChar('#', store)[2] AS statistic,
    time, value, int_value, metric_id, resource_id, attributes_id
FROM (
    SELECT project AS store, * EXCEPT project FROM stored_points WHERE match(project, '#(sum|count|min|max|last)$')
    QUALIFY row_number() OVER (PARTITION BY store, name, metric_id, resource_id, attributes_id, time ORDER BY start_time DESC, value DESC) = 1
)
WHERE NOT is_stale;

CREATE OR REPLACE VIEW aggregated_distributions AS
SELECT splitByChar('#', store)[1] AS project, * EXCEPT (store, start_time, is_delta, is_stale, is_gauge, quantiles)
FROM (
    SELECT project AS store, * EXCEPT project FROM stored_distributions WHERE endsWith(project, '#sum')
    QUALIFY rank() OVER (PARTITION BY store, name, metric_id, resource_id, attributes_id, time ORDER BY start_time DESC) = 1
)
WHERE NOT is_stale;

-- An id that was not sent is empty. The exemplars of an aggregated metric are those of its raw series.
CREATE OR REPLACE VIEW plain_exemplars AS
SELECT splitByChar('#', store)[1] AS project, * EXCEPT store FROM (
    SELECT project AS store, name, type, unit, attributes,
        fromUnixTimestamp64Nano(unix_nano, 'UTC') AS time,
        if(form = 255, reinterpretAsFloat64(stored), toFloat64(stored)) AS value,
        if(form = 255, NULL, stored) AS int_value,
        if(empty(trace_bytes), '', lower(hex(trace_bytes))) AS trace_id,
        if(empty(span_bytes), '', lower(hex(span_bytes))) AS span_id,
        filtered_attributes, metric_id, resource_id, attributes_id
    FROM (
        SELECT project, metric_id, resource_id, attributes_id, time AS unix_nano, form, value AS stored,
            trace_id AS trace_bytes, span_id AS span_bytes, CAST(any(attributes) AS Map(String, String)) AS filtered_attributes
        FROM exemplars WHERE NOT endsWith(project, '#copied') GROUP BY ALL
    ) AS e
    JOIN stored_series USING (project, metric_id, resource_id, attributes_id)
);
