// Package migrations holds the schema as versioned SQL. ClickHouse has no
// transactions for it, so every statement must be safe to run twice.
package migrations

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// VersionsTable lists, as version_id, the migrations that a database has had.
const VersionsTable = "schema_versions"

//go:embed *.sql
var files embed.FS

// Apply brings a database up to this release's schema. It refuses one that a
// later release has changed.
func Apply(ctx context.Context, db *sql.DB) error { return ApplyThrough(ctx, db, 0) }

// ApplyThrough stops at a version, such as a backup's, unless that is 0.
func ApplyThrough(ctx context.Context, db *sql.DB, version int64) error {
	return apply(ctx, db, version, files)
}

func apply(ctx context.Context, db *sql.DB, version int64, from fs.FS, options ...goose.ProviderOption) error {
	// ClickHouse does not sync the table of versions, so a loss of power may take any of its rows.
	provider, err := goose.NewProvider(goose.DialectClickHouse, db, from,
		append(options, goose.WithTableName(VersionsTable), goose.WithDisableGlobalRegistry(true), goose.WithAllowOutofOrder(true))...)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if stored = max(stored, version); stored > known {
		return &NewerError{Stored: stored, Known: known}
	}
	if _, err := provider.UpTo(ctx, cmp.Or(version, known)); err != nil {
		return fmt.Errorf("migrate the schema: %w", err)
	}
	return nil
}

// NewerError tells that the data belongs to a later release.
type NewerError struct{ Stored, Known int64 }

func (e *NewerError) Error() string {
	return fmt.Sprintf("the data has schema version %d, from a newer Gaugehouse; this one knows up to version %d: "+
		"run the newer release", e.Stored, e.Known)
}
