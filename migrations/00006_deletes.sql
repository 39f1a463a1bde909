-- +goose NO TRANSACTION
-- +goose Up

-- The series that each delete has chosen, until it is done.
CREATE TABLE IF NOT EXISTS deleted_series (
    deletion      UInt64,
    metric_id     UInt64 CODEC(ZSTD(1)),
    resource_id   UInt128 CODEC(ZSTD(1)),
    attributes_id UInt128 CODEC(ZSTD(1))
)
ENGINE = MergeTree
PARTITION BY deletion
ORDER BY (metric_id, resource_id, attributes_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- For each series and start that has lost cumulative points to a delete, the time of the first, in ms.
-- A later point of that start must not be taken for the first, whose whole value is an increment.
CREATE TABLE IF NOT EXISTS deleted_chains (
    project       LowCardinality(String),
    metric_id     UInt64 CODEC(ZSTD(1)),
    resource_id   UInt128 CODEC(ZSTD(1)),
    attributes_id UInt128 CODEC(ZSTD(1)),
    start         Int64 CODEC(ZSTD(1)),
    first         SimpleAggregateFunction(min, Int64) CODEC(ZSTD(1))
)
ENGINE = AggregatingMergeTree
ORDER BY (project, metric_id, resource_id, attributes_id, start)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
