-- +goose NO TRANSACTION
-- +goose Up

-- The rule groups that are managed through the ruler API.
CREATE TABLE IF NOT EXISTS rule_groups (
    project    String,
    namespace  String,
    name       String,
    -- The group as JSON, or empty once it is deleted.
    definition String CODEC(ZSTD(1)),
    -- Rises with each change: the latest wins.
    version    Int64
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (project, namespace, name)
SETTINGS index_granularity = 1024,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
