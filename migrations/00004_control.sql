-- +goose NO TRANSACTION
-- +goose Up

-- Control state, such as projects and the hashes of tokens.
CREATE TABLE IF NOT EXISTS control (
    kind    LowCardinality(String),
    key     String,
    -- Empty once it is deleted.
    value   String CODEC(ZSTD(1)),
    -- Rises with each change: the latest wins.
    version Int64
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (kind, key)
SETTINGS index_granularity = 1024,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;

-- Who changed what. It does not expire.
CREATE TABLE IF NOT EXISTS audit (
    -- In ns.
    time   Int64,
    caller String,
    action LowCardinality(String),
    -- What it concerns: each is group/project, group/* or *.
    scopes Array(String),
    detail String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
ORDER BY (time, caller, action)
SETTINGS index_granularity = 1024,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1;
