package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/console"
)

const sqlAPI = adminapi.Prefix + "/sql"

func init() {
	moreProbes = append(moreProbes, map[string]probe{
		"POST " + sqlAPI: {need: gatekeeper.Admin, server: true, body: `{"sql":"SELECT * FROM plain_series"}`},
	})
}

func (h *house) sendSQL(t *testing.T, sql string, headers ...string) response {
	t.Helper()
	return post(t, h.Addresses().HTTP+sqlAPI, marshal(console.Request{SQL: sql}), headers...)
}

// sql returns a statement's rows as JSON.
func (h *house) sql(t *testing.T, sql string) string {
	t.Helper()
	reply := h.sendSQL(t, sql)
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	var answer struct{ Rows json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(reply.body), &answer))
	return string(answer.Rows)
}

func TestSQLSeesWhatWasAcknowledged(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.write(t, "shop/web", gaugeAt("depth", 1, 7, attribute{"file", "it's\n"}))
	assert.JSONEq(t, `[["shop/web",{"file":"it's\n"},7]]`,
		h.sql(t, "-- A comment.\nselect project, attributes, value from plain_points where attributes['file'] != '?' ;\n"))
	assert.Equal(t, []string{"sql.run [*]"}, h.audited(t, "")[:1])

	assert.Equal(t, `[[340282366920938463463374607431768211455,"NaN",["-Inf",null],[1,"a"],{"x":1},1.25,true,"1970-01-01T00:00:01.5Z",null,0.1,"a",`+
		`"00000000-0000-0000-0000-000000000000","127.0.0.1",1e+300,3]]`,
		h.sql(t, `SELECT bitNot(toUInt128(0)), nan, [-inf, NULL], (1, 'a'), CAST(tuple(1) AS Tuple(x UInt8)), toDecimal64(1.25, 2), true,
			toDateTime64(1.5, 3), NULL, toFloat32(0.1), toLowCardinality('a'), toUUID(repeat('0', 32)), toIPv4('127.0.0.1'), 1e300, CAST(3 AS Dynamic)`))
	assert.JSONEq(t, `{"columns":[{"name":"a","type":"UInt8"}],"rows":[]}`, h.sendSQL(t, "SELECT 1 AS a WHERE 0").body)
	assert.Contains(t, h.sql(t, "SHOW TABLES"), "aggregated_points")
	assert.Contains(t, h.sql(t, "DESC plain_points"), "int_value")
	assert.Contains(t, h.sql(t, "EXPLAIN SELECT count() FROM numbers(3)"), "Aggregating")

	const text = "'\\\t{a:b}"
	reply := post(t, h.Addresses().HTTP+sqlAPI, marshal(console.Request{SQL: "SELECT {a:String} AS a", Parameters: map[string]string{"a": text}}))
	assert.Contains(t, reply.body, string(marshal([][]string{{text}})))
}

func TestSQLOnlyReads(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *server.Config) { cfg.SQLMemory = 64 << 20 })
	own := filepath.Join(t.TempDir(), "own")
	require.NoError(t, os.WriteFile(own, []byte("hidden"), 0o600))
	for sql, want := range map[string]string{
		" -- nothing":           "it is empty",
		"SELEC 1":               "Syntax error",
		"SELECT 1; SELECT 2":    "Multi-statements",
		"SELECT * FROM nowhere": "nowhere",
		"SELECT {a:String}":     "the parameter a has no value",
		"SELECT sumState(1)":    "toString",
		"DROP TABLE points":     "only SELECT",
		"SYSTEM STOP MERGES":    "only SELECT",
		"SET readonly = 0":      "only SELECT",
		"SELECT 1 FORMAT CSV":   "--format",

		"INSERT INTO rule_groups (name) VALUES ('a')":                      "the statement is refused",
		"WITH 'a' AS n INSERT INTO rule_groups (name) SELECT n":            "the statement is refused",
		"SELECT * FROM (SELECT 1 settings max_memory_usage = 0)":           "SETTINGS is not allowed",
		"SELECT 1 INTO OUTFILE 'OWN'":                                      "OUTFILE is not allowed",
		"SELECT file('OWN')":                                               "the name file",
		"SELECT `\\x66ile` /* */ ('OWN')":                                  "the name file",
		"SELECT arrayMap(file, ['OWN'])":                                   "the name file",
		"SELECT arrayMap({f:Identifier}, ['OWN'])":                         "not an Identifier",
		"SELECT * FROM file('OWN', LineAsString)":                          "the name file",
		"SELECT * FROM eval('SELECT 1')":                                   "eval is not allowed",
		"SELECT * FROM url('http://" + h.Addresses().HTTP + "/', RawBLOB)": "url is not allowed",
	} {
		reply := h.sendSQL(t, strings.ReplaceAll(sql, "OWN", own))
		assert.Equal(t, http.StatusBadRequest, reply.status, sql)
		assert.Contains(t, reply.body, want, sql)
		assert.NotContains(t, reply.body, "hidden", sql)
	}
	assert.Equal(t, `[[1]]`, h.sql(t, "SELECT getSetting('readonly')"))

	for sql, want := range map[string]string{
		"SELECT groupArray(number) FROM system.numbers":  "--sql-memory",
		"SELECT repeat('a', 1000) FROM numbers(1000000)": "past a limit",
	} {
		reply := h.sendSQL(t, sql)
		assert.Equal(t, http.StatusUnprocessableEntity, reply.status, sql)
		assert.Contains(t, reply.body, want)
	}

	// A page on localhost may call the other routes of a server with no authentication.
	assert.Equal(t, http.StatusForbidden, h.sendSQL(t, "SELECT 1", "Origin", "http://localhost:3000").status)
	assert.Equal(t, http.StatusForbidden, h.sendSQL(t, "SELECT 1", "Sec-Fetch-Site", "same-origin").status)
	assert.Equal(t, http.StatusUnsupportedMediaType, h.sendSQL(t, "SELECT 1", "Content-Type", "text/plain").status)
}

func TestSQLStopsInClickHouse(t *testing.T) {
	t.Parallel()
	h := start(t)
	db := h.connect(t)
	const endless = "SELECT sum(sleepEachRow(0.000001)) FROM system.numbers"
	running := func() []string {
		return selectRows(t, db, "SELECT count() FROM system.processes WHERE current_database = currentDatabase() AND startsWith(query, 'SELECT sum(sleep')", nil)
	}
	ctx, leave := context.WithCancel(t.Context())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+h.Addresses().HTTP+sqlAPI, bytes.NewReader(marshal(console.Request{SQL: endless})))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	go func() { _, _ = http.DefaultClient.Do(request) }() //nolint:bodyclose // It gets no reply.
	await(t, running, "1")
	leave()
	await(t, running, "0")

	h.restart(t, func(cfg *server.Config) { cfg.SQLTimeout = model.Duration(300 * time.Millisecond) })
	reply := h.sendSQL(t, endless)
	assert.Equal(t, http.StatusUnprocessableEntity, reply.status)
	assert.Contains(t, reply.body, "--sql-timeout")
	await(t, running, "0")
}

func TestViewsKeepSidesApart(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.write(t, "shop/web", gaugeAt("depth", 60, 7), point{
		series: &series{kind: histogram, name: "wait"}, time: epoch + minute, value: int64(1),
		fields: object{"explicitBounds": []int{5}, "bucketCounts": []int{1, 0}},
	})
	h.operate(t, "flush")
	db := h.connect(t)
	run := func(sql string) { require.NoError(t, db.Run(t.Context(), storage.Statement{SQL: sql}, nil, nil)) }
	for _, side := range []string{"raw", "sum", "max"} {
		for _, table := range []string{"metrics", "resources", "series"} {
			run(fmt.Sprintf("INSERT INTO %[1]s SELECT * REPLACE ('shop/web#%[2]s' AS project) FROM %[1]s AS t WHERE t.project = 'shop/web'", table, side))
		}
	}
	for _, table := range []string{"points", "distributions"} {
		run(fmt.Sprintf("INSERT INTO staged_%[1]s SELECT 1, * REPLACE ('shop/web#raw' AS project) FROM %[1]s", table))
		// A shorter span is a later start, and so a later revision.
		for _, revision := range []struct {
			side               string
			flags, span, value int
		}{{"sum", 5, 9, 30}, {"sum", 5, 8, 20}, {"sum", 5, 8, 20}, {"max", 5, 9, 1}, {"max", 7, 8, 0}} {
			run(fmt.Sprintf(`INSERT INTO %[1]s SELECT * REPLACE ('shop/web#%[2]s' AS project, %[3]d AS flags, [0] AS nanos, [%[4]d] AS spans, [%[5]d] AS values)
				FROM %[1]s AS t WHERE t.project = 'shop/web'`, table, revision.side, revision.flags, revision.span, revision.value))
		}
	}
	for sql, want := range map[string]string{
		"SELECT project, name FROM plain_series ORDER BY ALL":         `[["shop/web","depth"],["shop/web","wait"]]`,
		"SELECT project, value FROM plain_points":                     `[["shop/web",7]]`,
		"SELECT project, count FROM plain_distributions":              `[["shop/web",1]]`,
		"SELECT project, statistic, value FROM aggregated_points":     `[["shop/web","sum",20]]`,
		"SELECT project, count, bounds FROM aggregated_distributions": `[["shop/web",20,[5]]]`,
	} {
		assert.JSONEq(t, want, h.sql(t, sql), sql)
	}
}

func TestViewsDropTwinsWithoutHoldingAllPoints(t *testing.T) {
	t.Parallel()
	h := start(t, func(cfg *server.Config) { cfg.SQLMemory = 256 << 20 })
	h.write(t, "shop/web", pods(0, 0, 1000)...)
	h.operate(t, "flush")
	// The next hours have the doubles 0 to 239. Those of the first come again, in hundredths.
	for _, rows := range []struct{ hours, form, scale int }{{10, 0, 1}, {1, 2, 100}} {
		insert := fmt.Sprintf(`INSERT INTO points SELECT p.* REPLACE (p.hour + 1 + number AS hour, 64 AS flags, %d AS form, range(240) AS times,
			range(0, 240 * %[2]d, %[2]d) AS values) FROM (SELECT * FROM points WHERE hour = %[3]d) AS p, numbers(%[4]d) AS n`, rows.form, rows.scale, epoch/hour, rows.hours)
		require.NoError(t, h.connect(t).Run(t.Context(), storage.Statement{SQL: insert}, nil, nil))
	}
	assert.JSONEq(t, "[[2401000,239]]", h.sql(t, "SELECT count(), max(value) FROM plain_points"))
}

func TestSQLRules(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "config.yaml")
	configure := func(rules ...string) {
		text := "limits: {}\nsql_rules:\n"
		for i, sql := range rules {
			text += fmt.Sprintf("- {record: 'r:%d', project: ops/usage, interval: 1s, delay: 0, sql: %q}\n", i, sql)
		}
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	}
	const sums = "SELECT project AS owner, attributes, sum(value) AS value FROM plain_points WHERE name = 'depth' AND time <= {end:DateTime64(3)} GROUP BY ALL"
	configure(sums, "SELECT {end:Int64} - toUnixTimestamp({start:DateTime}) AS value, {project:String} AS own, NULL AS none",
		"SELECT 1 AS value FROM numbers(2)", "SELECT 'a' AS value")
	h := start(t, func(cfg *server.Config) { cfg.File, cfg.HotWindow = file, model.Duration(time.Hour) })
	h.write(t, "shop/web", gaugeAt("depth", 1, 7, attribute{"queue.name", "mail"}), gaugeAt("depth", 2, 1, attribute{"queue.name", "mail"}))
	h.awaitSeries(t, "ops/usage", `{__name__=~"r:.*"}`, `r:0{owner="shop/web", queue_name="mail"} 8`, `r:1{own="ops/usage"} 1`)
	health := func() (all []string) {
		for line := range strings.Lines(send(t, http.MethodGet, h.Addresses().HTTP+"/metrics", nil).body) {
			if rest, is := strings.CutPrefix(line, `gaugehouse_sql_rule_healthy{project="ops/usage",rule=`); is {
				all = append(all, strings.TrimSpace(rest))
			}
		}
		return all
	}
	await(t, health, `"r:0"} 1`, `"r:1"} 1`, `"r:2"} 0`, `"r:3"} 0`)

	configure("SELECT 'b' AS a, 2 AS value")
	h.operate(t, "reload")
	h.awaitSeries(t, "ops/usage", `{__name__=~"r:.*"}`, `r:0{a="b"} 2`)
	await(t, health, `"r:0"} 1`)
}
