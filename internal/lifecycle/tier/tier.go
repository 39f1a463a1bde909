// Package tier moves old days to the last volume of a ClickHouse storage policy.
// It uses no TTL rule, which would move a day before it is merged and outside the turn of other jobs.
package tier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/internal/lifecycle"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	moveEvery = time.Minute
	// settleTime lets a backfill end, and be rolled up from the local disk, before its day moves.
	settleTime = 30 * time.Minute
	// maxParts is how many late parts a day gathers in the bucket before it is fetched and merged.
	maxParts = 8
)

// Mover moves the days of schema.PointTables.
type Mover struct {
	db     *storage.Client
	upkeep lifecycle.Upkeep
	policy string
	after  time.Duration
	// prepared has each server whose tables have the policy, by its client.
	prepared sync.Map

	moves, failures prometheus.Counter
	bytes           *prometheus.GaugeVec
}

// server is one of ClickHouse's, each of which moves its own parts.
type server struct {
	storage.Runner
	// bucket is the last volume of the policy.
	bucket string
}

// New returns one that moves each day once its end is after ago.
func New(db *storage.Client, upkeep lifecycle.Upkeep, policy string, after time.Duration, registerer prometheus.Registerer) *Mover {
	metrics := promauto.With(registerer)
	return &Mover{
		db: db, upkeep: upkeep, policy: policy, after: after,
		moves:    metrics.NewCounter(prometheus.CounterOpts{Name: "gaugehouse_tier_moves_total", Help: "Times that a day of a table moved to the object store."}),
		failures: metrics.NewCounter(prometheus.CounterOpts{Name: "gaugehouse_tier_failures_total", Help: "Rounds of moves that failed."}),
		bytes: metrics.NewGaugeVec(prometheus.GaugeOpts{
			Name: "gaugehouse_tier_bytes", Help: "Bytes of the days that are old enough for the object store, by where they are.",
		}, []string{"state"}),
	}
}

// Prepare checks the policy and gives it to the tables.
func (m *Mover) Prepare(ctx context.Context) error {
	_, err := m.servers(ctx)
	return err
}

// servers returns those that could be prepared, also with an error.
func (m *Mover) servers(ctx context.Context) (all []*server, err error) {
	shards, err := m.db.Shards(ctx)
	for _, db := range slices.Concat(shards...) {
		if s, failed := m.prepare(ctx, db); failed != nil {
			err = errors.Join(err, failed)
		} else {
			all = append(all, s)
		}
	}
	return all, err
}

func (m *Mover) prepare(ctx context.Context, db *storage.Client) (*server, error) {
	if known, found := m.prepared.Load(db); found {
		return known.(*server), nil
	}
	var name proto.ColStr
	var volumes []string
	err := storage.EachRow(ctx, db, storage.Statement{
		SQL:        "SELECT volume_name FROM system.storage_policies WHERE policy_name = {policy:String} ORDER BY volume_priority",
		Parameters: map[string]any{"policy": m.policy},
	}, func(i int) error {
		volumes = append(volumes, name.Row(i))
		return nil
	}, &name)
	if err != nil {
		return nil, err
	}
	if len(volumes) < 2 {
		return nil, fmt.Errorf("ClickHouse has no storage policy %q with two volumes or more", m.policy)
	}
	for _, table := range schema.PointTables {
		// Otherwise a start with bad credentials would set the parts in the bucket aside, and answer without them.
		sql := "ALTER TABLE " + table + " MODIFY SETTING max_suspicious_broken_parts = 0, storage_policy = " + storage.Literal(m.policy)
		if err := db.Run(ctx, storage.Statement{SQL: sql}, nil, nil); err != nil {
			return nil, fmt.Errorf("give %s the storage policy %q: %w", table, m.policy, err)
		}
	}
	s := &server{db, volumes[len(volumes)-1]}
	m.prepared.Store(db, s)
	return s, nil
}

// Run moves the days that are due until ctx ends.
func (m *Mover) Run(ctx context.Context, logger *slog.Logger) {
	for failing := false; ; {
		err := m.move(ctx, settleTime)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("old days stay on the local disk until they can be moved", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(moveEvery):
		}
	}
}

// CatchUp moves every day that is old enough, however lately it was written to.
func (m *Mover) CatchUp(ctx context.Context) error { return m.move(ctx, 0) }

func (m *Mover) move(ctx context.Context, settled time.Duration) (failed error) {
	defer func() {
		if failed != nil {
			m.failures.Inc()
		}
	}()
	servers, failed := m.servers(ctx)
	days, err := m.survey(ctx, servers)
	failed = errors.Join(failed, err)
	moved, away := false, map[*server]bool{}
	for _, d := range days {
		if d.localBytes == 0 || d.unchanged < settled || away[d.server] {
			continue
		}
		err := m.upkeep.Do(ctx, func() error { return m.moveDay(ctx, d.server, d.table, d.id) })
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("move day %s of %s: %w", d.id, d.table, err))
		}
		if ctx.Err() != nil {
			return failed
		} else if away[d.server] = errors.Is(err, storage.ErrUnavailable); !away[d.server] {
			moved = true
		}
	}
	if !moved {
		return failed
	}
	_, err = m.survey(ctx, servers) // For the metrics.
	return errors.Join(failed, err)
}

// survey returns the old days of the servers that answer, and sets the metrics if all do.
func (m *Mover) survey(ctx context.Context, servers []*server) (all []day, failed error) {
	var waiting, moved uint64
	for _, s := range servers {
		days, err := m.oldDays(ctx, s)
		all, failed = append(all, days...), errors.Join(failed, err)
	}
	for _, d := range all {
		waiting, moved = waiting+d.localBytes, moved+d.movedBytes
	}
	if failed == nil && len(servers) > 0 {
		m.bytes.WithLabelValues("waiting").Set(float64(waiting))
		m.bytes.WithLabelValues("moved").Set(float64(moved))
	}
	return all, failed
}

// day is a partition of a server's table.
type day struct {
	server                 *server
	table, id              string
	localBytes, movedBytes uint64
	movedParts             []string
	// freeBytes are those of the local disk.
	freeBytes uint64
	unchanged time.Duration
}

// oldDays returns those that belong in the bucket, the oldest first.
func (m *Mover) oldDays(ctx context.Context, s *server) (days []day, err error) {
	var (
		table, id                         proto.ColStr
		localBytes, movedBytes, freeBytes proto.ColUInt64
		movedParts                        = new(proto.ColStr).Array()
		unchanged                         proto.ColInt64
	)
	firstLocal := schema.UnixMilli(time.Now().Add(-m.after).UnixMilli()).Hour().Day()
	err = storage.EachRow(ctx, s, storage.Statement{
		SQL: `WITH disk_name IN (SELECT arrayJoin(disks) FROM system.storage_policies WHERE policy_name = {policy:String} AND volume_name = {volume:String}) AS moved
			SELECT table, partition_id, sumIf(bytes_on_disk, NOT moved), sumIf(bytes_on_disk, moved), groupArrayIf(name, moved),
				toUInt64(ifNull((SELECT min(free_space) FROM system.disks WHERE name IN (
					SELECT arrayJoin(disks) FROM system.storage_policies WHERE policy_name = {policy:String} AND volume_priority = 1)), 0)),
				greatest(toInt64(now()) - toInt64(max(modification_time)), toInt64(0))
			FROM system.parts
			WHERE database = currentDatabase() AND table IN ({points:String}, {distributions:String}, {exemplars:String})
				AND active AND rows > 0 AND toInt32OrNull(partition_id) < {day:Int32}
			GROUP BY table, partition_id ORDER BY toInt32OrNull(partition_id), table`,
		Parameters: map[string]any{
			"policy": m.policy, "volume": s.bucket, "day": firstLocal,
			"points": schema.PointsTable, "distributions": schema.DistributionsTable, "exemplars": schema.ExemplarsTable,
		},
	}, func(i int) error {
		days = append(days, day{s, table.Row(i), id.Row(i), localBytes[i], movedBytes[i], movedParts.Row(i), freeBytes[i], time.Duration(unchanged[i]) * time.Second})
		return nil
	}, &table, &id, &localBytes, &movedBytes, movedParts, &freeBytes, &unchanged)
	return days, err
}

// moveDay merges a day on the local disk first, as ClickHouse merges nothing in the bucket.
func (m *Mover) moveDay(ctx context.Context, s *server, table, id string) error {
	// Another job may have dropped it since it was listed.
	days, err := m.oldDays(ctx, s)
	at := slices.IndexFunc(days, func(d day) bool { return d.table == table && d.id == id && d.localBytes > 0 })
	if err != nil || at < 0 {
		return err
	}
	d := days[at]
	run := func(sql string) error {
		return s.Run(ctx, storage.Statement{SQL: sql, Parameters: map[string]any{"table": table, "day": id}, Settings: moveSettings}, nil, nil)
	}
	// The copy and its merge may take half of what is free.
	fetches := len(d.movedParts) >= maxParts && 4*(d.movedBytes+d.localBytes) < d.freeBytes
	// A move back would not be synced before its source is deleted. An insert is, and if it is cut short it leaves only twins.
	for i := 0; fetches && err == nil && i < len(d.movedParts); i++ {
		part := storage.Literal(d.movedParts[i])
		if err = run("INSERT INTO {table:Identifier} SELECT * FROM {table:Identifier} WHERE _part = " + part); err == nil {
			err = run("ALTER TABLE {table:Identifier} DROP PART " + part)
		}
	}
	if err == nil && (fetches || len(d.movedParts) == 0) {
		err = run("OPTIMIZE TABLE {table:Identifier} PARTITION ID {day:String} FINAL")
	}
	if err == nil {
		err = run("ALTER TABLE {table:Identifier} MOVE PARTITION ID {day:String} TO VOLUME " + storage.Literal(s.bucket))
	}
	if err == nil {
		m.moves.Inc()
	}
	return err
}

var moveSettings = map[string]string{
	"optimize_skip_merged_partitions": "1", "max_partition_size_to_drop": "0",
	"max_threads": "1", "async_insert": "0", "insert_deduplicate": "0", "min_insert_block_size_bytes": "67108864",
}
