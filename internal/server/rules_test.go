package server_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

const rulerAPI = "/prometheus/config/v1/rules"

func (h *house) request(t *testing.T, project, method, path, body string) response {
	t.Helper()
	return send(t, method, h.Addresses().HTTP+path, []byte(body), "X-Scope-OrgID", project, "Content-Type", "application/yaml")
}

func (h *house) setGroup(t *testing.T, project, namespace, group string) {
	t.Helper()
	reply := h.request(t, project, http.MethodPost, rulerAPI+"/"+url.PathEscape(namespace), group)
	require.Equal(t, http.StatusAccepted, reply.status, reply.body)
	require.JSONEq(t, `{"status":"success"}`, reply.body)
}

// report writes a gauge's value as of now.
func (h *house) report(t *testing.T, project, name string, value int64, attributes ...attribute) {
	t.Helper()
	p := gaugeAt(name, 0, value, attributes...)
	p.time = time.Now().UnixNano()
	h.write(t, project, p)
}

// await polls until it gets the lines. Its deadline only turns a hang into a failure.
func await(t *testing.T, get func() []string, want ...string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got := get()
		if slices.Sort(got); slices.Equal(want, got) {
			return
		} else if time.Now().After(deadline) {
			require.Equal(t, want, got)
		}
	}
}

func (h *house) awaitSeries(t *testing.T, project, expression string, want ...string) {
	t.Helper()
	await(t, func() []string {
		return h.instant(t, project, fmt.Sprint(time.Now().Unix()+1-epoch/second), expression)
	}, want...)
}

type ruleListing struct {
	GroupNextToken string
	Groups         []struct {
		Name, File string
		Rules      []struct {
			Name, State, Health, LastError string
			Alerts                         []struct{ ActiveAt string }
		}
	}
}

func (h *house) listRules(t *testing.T, project, parameters string) (listing ruleListing) {
	t.Helper()
	h.data(t, project, "rules?"+parameters, nil, &listing)
	return listing
}

func (h *house) ruleNames(t *testing.T, project, parameters string) (names []string) {
	t.Helper()
	for _, g := range h.listRules(t, project, parameters).Groups {
		for _, r := range g.Rules {
			names = append(names, g.File+" "+g.Name+" "+r.Name)
		}
	}
	return names
}

func (h *house) awaitRules(t *testing.T, project string, want ...string) {
	t.Helper()
	await(t, func() (lines []string) {
		for _, g := range h.listRules(t, project, "").Groups {
			for _, r := range g.Rules {
				lines = append(lines, strings.TrimSpace(r.Name+" "+r.Health+" "+r.State))
			}
		}
		return lines
	}, want...)
}

// inbox stands in for an Alertmanager, and keeps the latest of each alert.
type inbox struct {
	url    server.WebURL
	mutex  sync.Mutex
	alerts map[string]string
}

func newInbox(t *testing.T) *inbox {
	t.Helper()
	in := &inbox{alerts: map[string]string{}}
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		assert.Equal(t, "me:p@ss /prefix/api/v2/alerts", user+":"+password+" "+r.URL.Path)
		var alerts []model.Alert
		if json.NewDecoder(r.Body).Decode(&alerts) != nil {
			return // A stop has cut it off.
		}
		in.mutex.Lock()
		defer in.mutex.Unlock()
		for _, a := range alerts {
			assert.True(t, strings.HasPrefix(string(a.Labels["gaugehouse_project"]), r.Header.Get("X-Scope-OrgID")+"/"))
			in.alerts[a.Labels.String()] = fmt.Sprint(a.Labels, " ", a.Annotations, " ", a.Status())
		}
	}))
	t.Cleanup(listener.Close)
	require.NoError(t, in.url.UnmarshalText([]byte("http://me:p%40ss@"+listener.Listener.Addr().String()+"/prefix/")))
	return in
}

func (in *inbox) await(t *testing.T, want ...string) {
	t.Helper()
	await(t, func() []string {
		in.mutex.Lock()
		defer in.mutex.Unlock()
		return slices.Collect(maps.Values(in.alerts))
	}, want...)
}

func notifying(inboxes ...*inbox) func(*server.Config) {
	return func(cfg *server.Config) {
		cfg.AlertmanagerURLs = nil
		for _, in := range inboxes {
			cfg.AlertmanagerURLs = append(cfg.AlertmanagerURLs, in.url)
		}
	}
}

func TestRulesRecordAndAlertWithinTheirProject(t *testing.T) {
	t.Parallel()
	first, second := newInbox(t), newInbox(t)
	h := start(t, hotSince(epoch), notifying(first, second), func(cfg *server.Config) {
		require.NoError(t, cfg.ExternalURL.UnmarshalText([]byte("https://localhost/metrics/")))
	})
	const group = `
name: g
interval: 1s
labels: {team: ops}
rules:
- record: depth:doubled
  expr: sum by (queue) (depth > 5) * 2
- alert: Deep
  expr: depth:doubled
  for: 1s
  labels: {gaugehouse_project: acme/b}
  annotations: {text: '{{ $labels.queue }} {{ $value }} of {{ query "sum(max_over_time(depth[1h]))" | first | value }} {{ $externalURL }}'}`
	h.report(t, "acme/a", "depth", 10, attribute{"queue", "mail"})
	h.report(t, "acme/b", "depth", 20, attribute{"queue", "mail"})
	for _, project := range []string{"acme/a", "acme/b", "acme/idle"} {
		h.setGroup(t, project, "n", group)
	}
	const (
		a = `{alertname="Deep", gaugehouse_project="acme/a", queue="mail", team="ops"} {text="mail 20 of 10 https://localhost/metrics"} `
		b = `{alertname="Deep", gaugehouse_project="acme/b", queue="mail", team="ops"} {text="mail 40 of 20 https://localhost/metrics"} `
	)
	first.await(t, a+"firing", b+"firing")
	const written = `{__name__=~"ALERTS|depth:doubled"}`
	h.awaitSeries(t, "acme/a", written,
		`ALERTS{alertname="Deep", alertstate="firing", queue="mail", team="ops"} 1`, `depth:doubled{queue="mail", team="ops"} 20`)
	h.awaitRules(t, "acme/idle", "Deep ok inactive", "depth:doubled ok")
	h.awaitSeries(t, "acme/idle", written)
	metrics := h.request(t, "", http.MethodGet, "/metrics", "").body
	assert.Contains(t, metrics, "gaugehouse_alerts{state=\"firing\"} 2\n")
	assert.Contains(t, metrics, "gaugehouse_rules 6\n")
	assert.NotContains(t, metrics, "acme")

	require.Equal(t, http.StatusAccepted, h.request(t, "acme/b", http.MethodDelete, rulerAPI+"/n/g", "").status)
	first.await(t, a+"firing", b+"resolved")
	h.awaitSeries(t, "acme/b", written)
	h.report(t, "acme/a", "depth", 1, attribute{"queue", "mail"})
	h.awaitSeries(t, "acme/a", written)
	second.await(t, a+"resolved", b+"resolved")
}

func TestRulesWithJSONQueries(t *testing.T) {
	t.Parallel()
	for name, since := range map[string]int64{"cold": never, "hot": epoch - day} {
		t.Run(name, func(t *testing.T) { checkJSONRules(t, start(t, hotSince(since))) })
	}
}

func checkJSONRules(t *testing.T, h *house) {
	// The offset puts the rules 90 seconds after the epoch, where the point of the second hour is unfinished.
	offset := time.Now().Unix() - epoch/second - 90
	h.write(t, "a", gaugeAt("queue.depth", -60, 4, attribute{"queue.name", "low"}), gaugeAt("queue.depth", -60, 50, attribute{"queue.name", "fine"}),
		gaugeAt("queue.depth", 0, 200, attribute{"queue.name", "high"}), gaugeAt("queue.depth", 30, 999, attribute{"queue.name", "fine"}))
	h.setGroup(t, "a", "n", fmt.Sprintf(`
name: g
interval: 1s
query_offset: %ds
rules:
- record: depth:max
  query: &query
    step: 1h
    queries:
      A:
        filters: [{key: __name__, operator: eq, value: queue.depth}]
        aggregation: {function: max}
        groupBy: {attribute: [queue.name]}
- {alert: Odd, query: *query, above: 100, below: 5}`, offset))
	await(t, func() []string { return h.instant(t, "a", "300", `{__name__=~"ALERTS|depth:max"}`) },
		`ALERTS{alertname="Odd", alertstate="firing", queue_name="high"} 1`, `ALERTS{alertname="Odd", alertstate="firing", queue_name="low"} 1`,
		`depth:max{queue_name="fine"} 50`, `depth:max{queue_name="high"} 200`, `depth:max{queue_name="low"} 4`)

	stored := h.request(t, "a", http.MethodGet, rulerAPI+"/n/g", "").body
	h.setGroup(t, "b", "n", stored)
	assert.Equal(t, stored, h.request(t, "b", http.MethodGet, rulerAPI+"/n/g", "").body)
}

func TestRulerAPI(t *testing.T) {
	t.Parallel()
	h := start(t)
	expect := func(project, method, path, body string, status int, want string) {
		t.Helper()
		reply := h.request(t, project, method, rulerAPI+path, body)
		if assert.Equal(t, status, reply.status, reply.body); status == http.StatusOK {
			assert.Equal(t, "application/yaml", reply.header.Get("Content-Type"))
			assert.YAMLEq(t, want, reply.body)
		} else {
			assert.Contains(t, reply.body, want)
		}
	}
	const (
		one = `{name: one, interval: 1h, query_offset: 1m, limit: 5, labels: {a: b}, rules: [
			{alert: A, expr: "  up\n  == 0\n", for: 5m, keep_firing_for: 1m, labels: {c: d}, annotations: {e: "{{ $value }}"}}]}`
		two = `{name: "a/b 100%", rules: [{record: r, expr: up}]}`
	)
	expect("a", http.MethodGet, "", "", http.StatusOK, "{}")
	h.setGroup(t, "a", "plain", `{name: one, rules: [{record: replaced, expr: up}]}`)
	h.setGroup(t, "a", "plain", one)
	h.setGroup(t, "a", "../x", two)
	h.setGroup(t, "a", "50%25", one)
	h.setGroup(t, "a", "50%25", two)
	expect("a", http.MethodGet, "/plain/one", "", http.StatusOK, one)
	expect("a", http.MethodGet, "/..%2Fx/a%2Fb%20100%25", "", http.StatusOK, two)
	expect("a", http.MethodGet, "/50%2525", "", http.StatusOK, `{"50%25": [`+two+`,`+one+`]}`)
	expect("a", http.MethodGet, "/missing", "", http.StatusOK, "{}")
	expect("a", http.MethodDelete, "/50%2525", "", http.StatusAccepted, "success")
	expect("a/other", http.MethodGet, "", "", http.StatusOK, "{}")
	for _, call := range [][2]string{{http.MethodGet, "/plain/one"}, {http.MethodDelete, "/plain/one"}, {http.MethodDelete, "/plain"}} {
		expect("a/other", call[0], call[1], "", http.StatusNotFound, "no such")
	}

	expect("a", http.MethodPost, "/plain", "name: one\nrules:\n- {alert: A, expr: '('}", http.StatusBadRequest, `line 3: group "one", rule "A": expr:`)
	expect("a", http.MethodPost, "/plain", "groups: []", http.StatusBadRequest, `"groups" is not a key of a group`)
	expect("a", http.MethodPost, "/plain", "", http.StatusBadRequest, "expected one YAML document")
	expect("a", http.MethodPost, "/plain", strings.Repeat(" ", 4<<20+1), http.StatusRequestEntityTooLarge, "over the limit")
	expect("a", http.MethodPost, "/%ff", one, http.StatusBadRequest, "the namespace in the path")
	expect("a|b", http.MethodGet, "", "", http.StatusBadRequest, "X-Scope-OrgID")
	large := func(name int) string {
		return fmt.Sprintf("{name: g%d, interval: 1y, rules: [%s]}", name, strings.Repeat("{record: r, expr: up},", 1000))
	}
	for i := range 10 {
		h.setGroup(t, "large", "n", large(i))
	}
	expect("large", http.MethodPost, "/n", large(10), http.StatusBadRequest, "11000 rules, over the limit of 10000")
	expect("large", http.MethodDelete, "/n", "", http.StatusAccepted, "success")

	all := `{plain: [` + one + `], ../x: [` + two + `]}`
	working := h.cfg.ClickHouse
	h.restart(t, func(cfg *server.Config) { cfg.ClickHouse, cfg.DrainTimeout = awayDSN(t), 0 })
	expect("a", http.MethodGet, "", "", http.StatusOK, all)
	expect("a", http.MethodDelete, "/plain", "", http.StatusServiceUnavailable, "ClickHouse")
	h.restart(t, func(cfg *server.Config) { cfg.DataDir = t.TempDir() })
	expect("a", http.MethodGet, "", "", http.StatusServiceUnavailable, "ClickHouse")
	h.restart(t, func(cfg *server.Config) { cfg.ClickHouse = working })
	await(t, func() []string { return h.ruleNames(t, "a", "") }, "../x a/b 100% r", "plain one A")
	expect("a", http.MethodGet, "", "", http.StatusOK, all)
	expect("large", http.MethodGet, "", "", http.StatusOK, "{}")
}

func TestRuleFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, rule string) {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte("groups:\n- name: g\n  rules:\n  - "+rule), 0o600))
	}
	const good = "{record: r, expr: up}"
	for _, name := range []string{"top.yml", "acme/own.YAML", "acme/shop/a.yaml", "acme/shop/a.yaml~", "acme/shop/..data/linked.yaml"} {
		write(name, good)
	}
	require.NoError(t, os.Symlink("..data/linked.yaml", filepath.Join(dir, "acme/shop/b.yaml")))
	h := start(t, func(cfg *server.Config) { cfg.RulesDir = dir })
	shop := func() []string { return h.ruleNames(t, "acme/shop", "") }
	assert.Equal(t, []string{"top.yml g r"}, h.ruleNames(t, "", ""))
	assert.Equal(t, []string{"acme/own.YAML g r"}, h.ruleNames(t, "acme", ""))
	assert.Equal(t, []string{"acme/shop/a.yaml g r", "acme/shop/b.yaml g r"}, shop())
	assert.YAMLEq(t, "{}", h.request(t, "acme/shop", http.MethodGet, rulerAPI, "").body)

	write("acme/shop/a.yaml", "{record: edited, expr: up}")
	await(t, shop, "acme/shop/a.yaml g edited", "acme/shop/b.yaml g r")

	write("acme/shop/a.yaml", "{record: broken, expr: 'up{'}")
	write("acme/shop/b.yaml", "{record: fine, expr: up}")
	write("acme/shop/deep/c.yaml", good)
	write("no good/d.yaml", good)
	reply := h.request(t, "", http.MethodPost, "/-/reload", "")
	assert.Equal(t, http.StatusInternalServerError, reply.status)
	for _, fault := range []string{`acme/shop/a.yaml: line 4: group "g", rule "broken": expr:`, "acme/shop/deep: this folder is too deep", "no good/d.yaml: its folder"} {
		assert.Contains(t, reply.body, filepath.Join(dir, fault))
	}
	lastGood := []string{"acme/shop/a.yaml g edited", "acme/shop/b.yaml g fine"}
	assert.Equal(t, lastGood, shop())
	h.restart(t)
	assert.Equal(t, lastGood, shop())
	assert.Contains(t, h.request(t, "", http.MethodGet, "/metrics", "").body, "gaugehouse_rule_files_failed 3\n")

	require.NoError(t, os.RemoveAll(dir))
	assert.Contains(t, h.request(t, "", http.MethodPost, "/-/reload", "").body, "no such file or directory")
	another := h.cfg
	another.DataDir = t.TempDir()
	_, err := server.Start(t.Context(), another, io.Discard)
	require.ErrorContains(t, err, "--rules-dir")
	write("acme/shop/c.yaml", good)
	h.operate(t, "reload")
	assert.Equal(t, []string{"acme/shop/c.yaml g r"}, shop())
}

func TestAlertsOutlastARestartWithoutClickHouse(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.report(t, "a", "depth", 10)
	h.setGroup(t, "a", "n", `{name: g, interval: 1s, rules: [{alert: Now, expr: depth > 5}, {alert: Slow, expr: depth > 5, for: 1h}]}`)
	h.awaitRules(t, "a", "Now ok firing", "Slow ok pending")
	alerts := h.call(t, "a", "alerts", nil).body

	in, working := newInbox(t), h.cfg.ClickHouse
	h.restart(t, notifying(in), func(cfg *server.Config) { cfg.ClickHouse, cfg.DrainTimeout = awayDSN(t), 0 })
	h.awaitRules(t, "a", "Now err firing", "Slow err pending")
	assert.Contains(t, h.listRules(t, "a", "").Groups[0].Rules[0].LastError, "ClickHouse")
	assert.JSONEq(t, alerts, h.call(t, "a", "alerts", nil).body)
	in.await(t, `{alertname="Now", gaugehouse_project="a/default"} {} firing`)

	h.report(t, "a", "depth", 0)
	h.restart(t, func(cfg *server.Config) { cfg.ClickHouse = working })
	in.await(t, `{alertname="Now", gaugehouse_project="a/default"} {} resolved`)
	h.awaitSeries(t, "a", `{__name__=~"ALERTS.*"}`)
}

func TestRulesAndAlertsCalls(t *testing.T) {
	t.Parallel()
	h := start(t)
	h.setGroup(t, "a", "x", `{name: g, interval: 1s, limit: 9, rules: [
		{alert: A, expr: vector( 1.5 ), for: 1h, keep_firing_for: 1m, labels: {team: a}, annotations: {v: "{{ $value }}"}}, {record: r, expr: "2"}]}`)
	h.setGroup(t, "a", "y", `{name: h, interval: 1s, labels: {team: b}, rules: [{alert: B, expr: absent(vector(1))}]}`)
	h.awaitRules(t, "a", "A ok pending", "B ok inactive", "r ok")

	times := regexp.MustCompile(`"(activeAt|lastEvaluation|evaluationTime)":[^,}]+`)
	shape := func(path string) string {
		return times.ReplaceAllString(h.request(t, "a", http.MethodGet, path, "").body, `"$1":0`)
	}
	const (
		alert = `{"labels":{"alertname":"A","team":"a"},"annotations":{"v":"1.5"},"state":"pending","activeAt":0,"value":"1.5e+00"}`
		ran   = `"evaluationTime":0,"lastEvaluation":0`
	)
	assert.JSONEq(t, `{"status":"success","data":{"alerts":[`+alert+`]}}`, shape("/prometheus/api/v1/alerts"))
	assert.JSONEq(t, `{"status":"success","data":{"groups":[{"name":"g","file":"x","interval":1,"limit":9,`+ran+`,"rules":[
		{"type":"alerting","name":"A","query":"vector(1.5)","state":"pending","duration":3600,"keepFiringFor":60,"labels":{"team":"a"},
		 "annotations":{"v":"{{ $value }}"},"alerts":[`+alert+`],"health":"ok",`+ran+`},
		{"type":"recording","name":"r","query":"2","labels":{},"health":"ok",`+ran+`}]}]}}`, shape("/prometheus/api/v1/rules?file[]=x"))

	first := h.listRules(t, "a", "group_limit=1&exclude_alerts=true")
	assert.Empty(t, first.Groups[0].Rules[0].Alerts)
	for parameters, want := range map[string][]string{
		"type=alert":                  {"x g A", "y h B"},
		"type=record":                 {"x g r"},
		"rule_name[]=r&rule_name[]=B": {"x g r", "y h B"},
		"rule_group[]=h":              {"y h B"},
		"rule_group[]=h&file[]=x":     nil,
		`match[]={team="b"}`:          {"y h B"},
		"group_limit=1":               {"x g A", "x g r"},
		"group_limit=1&group_next_token=" + first.GroupNextToken: {"y h B"},
	} {
		assert.Equal(t, want, h.ruleNames(t, "a", parameters), parameters)
	}
	for _, parameter := range []string{"type=x", "exclude_alerts=x", "group_limit=0", "group_next_token=x&group_limit=1", "match[]={"} {
		reply := h.call(t, "a", "rules?"+parameter, nil)
		assert.Equal(t, http.StatusBadRequest, reply.status, parameter)
		assert.Contains(t, reply.body, "bad_data", parameter)
	}
}
