-- +goose NO TRANSACTION
-- +goose Up

-- When each metric was last read on each day, and by which of its labels.
CREATE TABLE IF NOT EXISTS metric_usage (
    project   LowCardinality(String),
    day       Int32 CODEC(ZSTD(1)),
    -- 0 marks a time at which some of the project's usage could not be recorded.
    metric_id UInt64 CODEC(ZSTD(1)),
    -- A hash of a label's name in PromQL. 0 is the metric itself, and 1 is all its labels.
    label_id  UInt64 CODEC(ZSTD(1)),
    by_rule   Bool,
    -- In Unix seconds.
    used      Int64 CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(used)
PARTITION BY day
PRIMARY KEY (project, metric_id)
ORDER BY (project, metric_id, label_id, by_rule)
SETTINGS index_granularity = 1024,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
