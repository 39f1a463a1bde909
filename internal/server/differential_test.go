package server_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var seed = flag.Uint64("seed", 1, "decides the histories and the queries of the differential tests")

// TestAgainstModel replays one history in several ways, none of which may change an answer.
func TestAgainstModel(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]hotMode{"cold": {never, 0, 0}, "hot": {epoch - 20*day, 0.8, 1}, "partly hot": {epoch + hour, 0.2, 0.9}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testAgainstModel(t, mode)
		})
	}
}

// hotMode is when the hot window begins, and what share of the answers with data must then come from it.
type hotMode struct {
	since       int64
	least, most float64
}

func testAgainstModel(t *testing.T, mode hotMode) {
	d := dice{Rand: rand.New(rand.NewPCG(*seed, 0))}
	points := slices.Concat(d.history(), d.histogramHistory())
	t.Logf("seed %d: %d points", *seed, len(points))
	h, want := start(t, hotSince(mode.since)), oracle{points: points}
	var shares []float64
	check := func(name, project string) {
		queries := slices.Concat(d.queries(points), d.languageQueries(points))
		t.Run(name, func(t *testing.T) { shares = append(shares, h.compare(t, project, want, queries)) })
	}
	writeShuffled := func(project string, batch int) {
		d.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
		for part := range slices.Chunk(points, batch) {
			if h.write(t, project, part...); d.IntN(len(points)) < 8*batch {
				h.operate(t, "flush")
			}
		}
	}

	h.write(t, "model/whole", points...)
	check("one batch", "model/whole")
	writeShuffled("model/shuffled", 7)
	check("tiny shuffled batches", "model/shuffled")
	writeShuffled("model/resent", 1000)
	h.restart(t)
	writeShuffled("model/resent", 1000)
	check("resent after a restart", "model/resent")
	h.operate(t, "compact")
	check("compacted", "model/resent")

	want.horizon = quietFrom
	h.restart(t, func(cfg *server.Config) { cfg.Retention = model.Duration(time.Now().UnixNano() - want.horizon) })
	points = slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.time < quietFrom-hour || p.time > quietFrom+day })
	check("shorter retention", "model/shuffled")

	var mean float64
	for _, share := range shares {
		mean += share / float64(len(shares))
	}
	t.Logf("the hot store gave these shares of the answers: %.2f", shares)
	assert.InDelta(t, (mode.least+mode.most)/2, mean, (mode.most-mode.least)/2+1e-9)
}

// compare returns the share of the answers with data that came from the hot store.
func (h *house) compare(t *testing.T, project string, o oracle, queries []query) float64 {
	t.Helper()
	answered, hot := 0, 0
	for _, q := range queries {
		want := o.answer(q)
		got, source := h.queryWithSource(t, project, q)
		assert.Empty(t, difference(want, asLines(got), q.isOrdered()), "%s", q.body())
		if answered += min(len(want), 1); len(want) > 0 && source == "hot" {
			hot++
		}
	}
	assert.Greater(t, answered, len(queries)/3, "too few queries met data to prove anything")
	return float64(hot) / float64(answered)
}

// difference describes the first thing in which two answers differ.
func difference(want []line, got []result, isOrdered bool) string {
	unseen := map[string]map[int64]number{}
	for _, l := range want {
		unseen[l.title()] = maps.Clone(l.values)
	}
	for i, r := range got {
		name := title(r.Name, r.Attributes)
		if isOrdered && i < len(want) && want[i].title() != name {
			return fmt.Sprintf("result %d is %s, want %s", i, name, want[i].title())
		}
		for _, s := range r.Points {
			if value, found := unseen[name][s.at]; !found || !value.matches(s.value) {
				return fmt.Sprintf("%s at %d: got %s, want %v (present: %v)", name, s.at, s.value, value, found)
			}
			delete(unseen[name], s.at)
		}
	}
	for name, values := range unseen {
		if len(values) > 0 {
			return fmt.Sprintf("%s lacks %v", name, values)
		}
	}
	return ""
}

func TestRetention(t *testing.T) {
	t.Parallel()
	h := start(t)
	db := h.connect(t)
	const project = "retention/a"
	// The horizon will be at 1500. Some starts and predecessors are before it, in its hour or on the day before.
	for _, command := range []string{
		"write counter x @k=spans (-90,-60]=1 (-90,60]=3 (-90,2400]=7 (-90,2460]=12",
		"write counter x @k=expired (0,60]=3",
		"write counter x @k=after (2340,2400]=4",
		`write histogram h (-90,-60]=1 exemplar:1@-61::`,
	} {
		h.run(t, db, project, command)
	}
	h.operate(t, "flush")
	horizon := epoch + 1500*second
	h.restart(t, func(cfg *server.Config) { cfg.Retention = model.Duration(time.Now().UnixNano() - horizon) })
	h.expire(t)
	for _, table := range schema.Tables {
		days := selectRows(t, db, "SELECT DISTINCT "+dayColumn(table)+" - {day:Int32} FROM "+table, object{"day": epoch / day})
		assert.Subset(t, []string{"0"}, days, table)
	}
	assert.Equal(t, []string{"5"}, h.run(t, db, project, "select plain_points count()"), "the horizon's own day is kept")

	for command, want := range map[string]string{
		"query increase x start:-3600":     "x{k=after} 2400:4; x{k=spans} 2400:0 2460:5",
		"query increase x start:2400":      "x{k=spans} 2460:5",
		"query min x across:min step:3600": "x 3600:4",
		"query last x end:1200":            "",
	} {
		assert.Equal(t, want, strings.Join(h.run(t, db, project, command), "; "), command)
	}
	assert.Contains(t, h.ask(t, project, firstHour("last", named("x")).body()).body, "where retention begins")
}
