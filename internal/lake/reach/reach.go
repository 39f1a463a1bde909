// Package reach lets a statement in ClickHouse read files of the lake. It never gives ClickHouse a bucket's keys.
package reach

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var (
	// ErrOutOfReach is that of a lake in a folder, with a ClickHouse that may be on another machine.
	ErrOutOfReach = errors.New("an external ClickHouse cannot read a lake in a local folder: put the lake in a bucket with --lake-url")
	// ErrMoved says that a statement may have missed points on their way from staging to the lake.
	ErrMoved = errors.New("the lake took new points while it was read")

	// plainKey has nothing that ClickHouse would take for a pattern.
	plainKey = regexp.MustCompile(`^[\w./-]+$`)
)

// Way is how one ClickHouse gets to one lake.
type Way struct {
	Lake *lake.Lake
	// Gateway is for the embedded ClickHouse. Without it, Bucket is the URL of the lake's
	// folder, which an external one reads with credentials of its own, or else is empty.
	Gateway *Gateway
	Bucket  string
}

// Exists reports whether there is any.
func (w Way) Exists() bool { return w.Gateway != nil || w.Bucket != "" }

// Listing is the files that some projects had for some time. It must be taken before staging is read.
type Listing struct {
	Files []lake.File

	lake     *lake.Lake
	projects []schema.Project
	from, to schema.UnixMilli
}

// List returns the files that may have points from one time to another, of some projects or, for nil, of all.
func (w Way) List(ctx context.Context, projects []schema.Project, from, to schema.UnixMilli) (l Listing, err error) {
	if l = (Listing{lake: w.Lake, projects: projects, from: from, to: to}); projects == nil {
		if projects, err = w.Lake.Projects(ctx); err != nil {
			return l, err
		}
	}
	for _, project := range projects {
		files, err := w.Lake.Files(ctx, project, from, to)
		if err != nil {
			return l, err
		}
		l.Files = append(l.Files, files...)
	}
	return l, nil
}

// CheckCurrent comes after staging was read. Points leave that only once they are in a new file.
func (l Listing) CheckCurrent(ctx context.Context) error {
	now, err := Way{Lake: l.lake}.List(ctx, l.projects, l.from, l.to)
	if err == nil && !slices.Equal(now.Files, l.Files) {
		return ErrMoved
	}
	return err
}

// Table is some files as ClickHouse reads them.
type Table struct {
	// Settings are those that a statement which reads it needs.
	Settings map[string]string
	// Close ends ClickHouse's right to the files.
	Close func()

	// engine is also the name of the table function, in lower case.
	engine, pattern string
}

// Open takes at least one file.
func (w Way) Open(files []lake.File) (Table, error) {
	if !w.Exists() {
		return Table{}, ErrOutOfReach
	}
	keys := make([]string, len(files))
	for i, f := range files {
		if keys[i] = f.Key; !plainKey.MatchString(f.Key) {
			return Table{}, fmt.Errorf("ClickHouse cannot be given the lake's file %.300q", f.Key)
		}
	}
	t := Table{Close: func() {}, engine: "S3", pattern: strings.Join(keys, ",")}
	if len(keys) > 1 {
		t.pattern = "{" + t.pattern + "}"
	}
	folder := w.Bucket
	if w.Gateway != nil {
		var err error
		if folder, t.Close, err = w.Gateway.grant(files); err != nil {
			return Table{}, err
		}
		t.engine = "URL"
	}
	t.pattern = folder + "/" + t.pattern
	t.Settings = map[string]string{
		"max_query_size": strconv.Itoa(len(t.pattern) + 1<<20), "glob_expansion_max_elements": strconv.Itoa(len(keys) + 1),
		// The defaults would keep a statement waiting for minutes.
		"http_max_tries": "2", "s3_retry_attempts": "2", "s3_max_single_read_retries": "2",
		"input_format_parquet_allow_missing_columns": "0", "use_cache_for_count_from_files": "0", "use_hive_partitioning": "0",
	}
	return t, nil
}

// Function returns the table function that has some columns, given as "name Type, …".
func (t Table) Function(columns string) string {
	return fmt.Sprintf("%s(%s, 'Parquet', %s)", strings.ToLower(t.engine), storage.Literal(t.pattern), storage.Literal(columns))
}

// Engine returns that of a table, which unlike a function may be read in read-only mode.
func (t Table) Engine() string {
	return fmt.Sprintf("%s(%s, 'Parquet')", t.engine, storage.Literal(t.pattern))
}
