package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials/insecure"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/gitlab/gitlabtest"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/internal/server"
)

// holds returns the names of a project's metrics.
func (h *house) holds(t *testing.T, project string) string {
	t.Helper()
	reply := send(t, http.MethodGet, h.Addresses().HTTP+"/api/v1/label/__name__/values", nil, bearing(rootSecret, "X-Scope-OrgID", project)...)
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	_, names, _ := strings.Cut(reply.body, "[")
	names, _, _ = strings.Cut(names, "]")
	return strings.NewReplacer(`"`, "", ",", " ").Replace(names)
}

func (h *house) reconfigure(t *testing.T, text string) {
	t.Helper()
	withConfigText(t, text)(&h.cfg)
	h.operate(t, "reload")
}

func TestRoutesDealOutABatch(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch-day), withConfigText(t, `
routes:
  - {match: [team=bank], to: bank}
  - {metrics: [stays, "debug.*"], to: never/reached}
tenants:
  shop:
    routes:
      - {metrics: ["debug.*"], drop: true}
projects:
  shop/web:
    routes:
      - {metrics: [stays, debug.kept], window: long}
      - {metrics: ["cart_*"], match: ['k8s_pod_name=~"c-.*"'], to: shop/cart}
  shop/cart:
    routes: [{to: never/reached}]
`))
	ofPod := func(name, pod string) point {
		p := gaugeAt(name, 1, 1)
		p.resource = []attribute{{"k8s.pod.name", pod}}
		return p
	}
	batch := append(gaugesNamed(1, "stays plain debug.kept debug.noise"), gaugeAt("loans", 1, 5, attribute{"team", "bank"}),
		gaugeAt("debug.bank", 1, 1, attribute{"team", "bank"}), ofPod("cart.size", "c-1"), ofPod("cart.size", "w-1"), latencyAt("cart.wait", epoch))
	h.write(t, "shop/web", batch...)
	assert.EqualValues(t, 2, h.metric(t, "gaugehouse_points_dropped_total"))
	assert.EqualValues(t, 7, h.metric(t, "gaugehouse_points_accepted_total"))
	require.NoError(t, h.exportByGRPC(t, insecure.NewCredentials(), gaugeAt("grpc", 1, 1, attribute{"team", "bank"}), "x-scope-orgid", "shop/web").Err())
	reply := post(t, h.Addresses().HTTP+"/v3/7/42/ingest/metrics", otlpProtobuf(t, gaugeAt("gitlab", 1, 1, attribute{"team", "bank"})), "Content-Type", protobufType)
	require.Equal(t, http.StatusOK, reply.status, reply.body)
	h.write(t, "shop/web", gaugesNamed(2, "debug.only")...)

	// Routes see what the processors made.
	h.restart(t, func(cfg *server.Config) {
		cfg.HotWindow, cfg.Collector = 0, object{
			"processors": object{"resource": object{"attributes": []any{object{"key": "team", "from_attribute": "owner", "action": "insert"}}}},
			"service":    object{"pipelines": object{"metrics": object{"processors": []any{"resource"}}}},
		}
	})
	processed := gaugeAt("processed", 1, 1)
	processed.resource = []attribute{{"owner", "bank"}}
	h.write(t, "shop/web", processed)
	for project, want := range map[string]string{
		"shop/web":     "cart_size cart_wait_seconds_bucket cart_wait_seconds_count cart_wait_seconds_sum debug_kept plain stays",
		"shop/cart":    "cart_size",
		"bank/default": "gitlab grpc loans processed", "7/42": "", "never/reached": "",
	} {
		assert.Equal(t, want, h.holds(t, project), project)
	}
	assert.Equal(t, []string{`cart_size{k8s_pod_name="c-1"} 1`}, h.instant(t, "shop/cart", "2", "cart_size"))
	assert.Equal(t, []string{`cart_size{k8s_pod_name="w-1"} 1`}, h.instant(t, "shop/web", "2", "cart_size"))

	h.reconfigure(t, "limits: {}")
	h.write(t, "shop/cart", gaugesNamed(1, "debug.now")...)
	assert.Equal(t, "cart_size debug_now", h.holds(t, "shop/cart"))
}

func TestRoutesReachOnlyWhatTheSenderMayWrite(t *testing.T) {
	t.Parallel()
	fake := gitlabtest.Start(t)
	h := start(t, withAdminToken(t), acceptingGitLab(t, fake), withConfigText(t, `routes:
  - {metrics: ["cart*"], to: shop/cart}
  - {metrics: [real], to: bank/vault}
  - {metrics: [fake], to: bank/absent}
  - {metrics: [typo], to: shop/crat}
  - {metrics: ["own*"], to: 7/44}
  - {metrics: [foreign], to: 7/43}
`))
	for _, project := range []string{"shop/web", "shop/cart", "bank/vault"} {
		require.Equal(t, http.StatusCreated, h.administer(t, rootSecret, http.MethodPost, "/projects", fmt.Sprintf(`{"project":%q}`, project)).status)
	}
	group, narrow := h.mint(t, "group", "write", "shop/*").Secret, h.mint(t, "narrow", "write", "shop/web").Secret
	export := func(secret, names string) response {
		return h.export(t, "shop/web", otlpJSON(gaugesNamed(1, names)...), bearing(secret)...)
	}
	requireRejected(t, export(group, "web cart real typo"), "2", "the route on line 3 ", "the route on line 5 ", `real{k="v"}`)
	requireRejected(t, export(narrow, "cart2 narrow"), "1", "the route on line 2 ", "may not write to")
	existing, absent := export(group, "real").body, export(group, "fake").body
	assert.NotContains(t, existing, "bank")
	assert.Equal(t, strings.Join(strings.Fields(existing), ""), strings.NewReplacer("line 4", "line3", "fake", "real", " ", "").Replace(absent))
	reply := h.pushBytes(t, "shop/web", remoteV2, encodeV2(sent{labels: labelsOf("real")}, sent{labels: labelsOf("cart3")}), bearing(group)...)
	assert.Contains(t, reply.body, "1 samples were stored and 1 rejected: the route on line 3 ")
	assert.Equal(t, []string{"1", "0", "0"}, written(reply))

	private := fake.Add(gitlabtest.Token{Scopes: []string{"api"}, Levels: map[string]int{"42": 30, "44": 30, "43": 20}})
	toGitLab := func(names string, headers ...string) response {
		return post(t, h.Addresses().HTTP+"/v3/7/42/ingest/metrics", otlpJSON(gaugesNamed(1, names)...), headers...)
	}
	requireRejected(t, toGitLab("here own foreign cart4", "PRIVATE-TOKEN", private), "2", "line 7 ", "line 2 ")
	// While GitLab cannot say, the sender must try again.
	other := fake.Add(gitlabtest.Token{Scopes: []string{"api"}, Levels: map[string]int{"42": 30, "44": 30}})
	require.Equal(t, http.StatusOK, toGitLab("here", "PRIVATE-TOKEN", other).status)
	fake.Intercept(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	assert.Equal(t, http.StatusServiceUnavailable, toGitLab("here own2", "PRIVATE-TOKEN", other).status)

	for project, want := range map[string]string{
		"shop/web": "narrow web", "shop/cart": "cart cart3", "bank/vault": "", "shop/crat": "", "7/42": "here", "7/44": "own", "7/43": "",
	} {
		assert.Equal(t, want, h.holds(t, project), project)
	}
	assert.NotContains(t, h.administer(t, rootSecret, http.MethodGet, "/projects", "").body, "crat")
	refusals := func(project string) string {
		return send(t, http.MethodGet, h.Addresses().HTTP+adminapi.Prefix+"/refusals", nil, bearing(rootSecret, "X-Scope-OrgID", project)...).body
	}
	assert.Regexp(t, `"limit":\s*"route_denied".*"points":\s*6,`, strings.ReplaceAll(refusals("shop/web"), "\n", ""))
	assert.NotContains(t, refusals("bank/vault"), "route_denied")
}

func TestEachDestinationHasItsOwnLimitsRetentionAndDeletes(t *testing.T) {
	t.Parallel()
	const routes = `routes:
  - {metrics: ["few*"], to: a/few}
  - {metrics: ["slow*"], to: b/slow}
  - {metrics: ["brief*"], to: a/brief}
  - {metrics: ["long*"], to: a/long}
projects:
  a/few: {limits: {active_series: 1}}
  a/brief: {retention: 2d}
  a/long: {retention: 90d}
`
	h := start(t, hotSince(epoch-day), withConfigText(t, routes+"  b/slow: {limits: {bytes_per_second: 1}}\n"))
	const origin, old = "a/in", -60 * 86400
	h.write(t, origin, gaugesNamed(1, "few1")...)
	requireRejected(t, h.export(t, origin, otlpJSON(gaugesNamed(2, "few1 few2 x y")...)), "1", "active_series of project a/few")
	assert.Equal(t, limits.ActiveSeries, h.listLimits(t, "a/few", "refusals").Refusals[0].Limit)

	recent := (time.Now().UnixNano() - epoch) / second
	requireRejected(t, h.export(t, origin, otlpJSON(gaugeAt("brief1", 1, 1), gaugeAt("brief2", recent, 1), gaugeAt("long", old, 1), gaugeAt("old", old, 1))),
		"2", "where retention begins", "brief1{}", "old{}")
	requireRejected(t, h.export(t, origin, otlpJSON(gaugeAt("brief3", 1, 1))), "1")
	assert.Equal(t, limits.InvalidPoints, h.listLimits(t, "a/brief", "refusals").Refusals[0].Limit)

	h.write(t, origin, gaugesNamed(1, "slow1 slow1 slow1")...)
	reply := h.export(t, origin, otlpJSON(gaugesNamed(1, "slow2 z")...))
	require.Equal(t, http.StatusTooManyRequests, reply.status, reply.body)
	assert.Contains(t, reply.body, "bytes_per_second of project b/slow")
	assert.Equal(t, "x y", h.holds(t, origin))
	h.reconfigure(t, routes)
	h.write(t, origin, gaugesNamed(1, "slow2 z")...)

	// A part with its origin's generation would fall to the next sweep of this tombstone.
	h.tsdb(t, "b/slow", "delete_series", http.StatusNoContent, url.Values{"match[]": {"slow1"}})
	h.write(t, origin, gaugesNamed(2, "slow1")...)
	h.write(t, origin, gaugesNamed(3, "slow1 x")...)
	h.operate(t, "flush")
	assert.Equal(t, []string{"'a/in',0,4", "'b/slow',0,1", "'b/slow',1,2"}, selectRows(t, h.connect(t),
		"SELECT project, least(generation, 1), sum(length(times)) FROM points WHERE project IN ('a/in', 'b/slow') GROUP BY ALL", nil))
	for project, want := range map[string]string{origin: "x y z", "a/few": "few1", "a/brief": "brief2", "a/long": "long", "b/slow": "slow1 slow2"} {
		assert.Equal(t, want, h.holds(t, project), project)
	}
}

func TestAFullBufferOfOneDestinationMakesTheRequestRetryable(t *testing.T) {
	t.Parallel()
	var working server.Config
	h := start(t, withConfigText(t, "routes: [{metrics: [moved], to: busy/a}]"), func(cfg *server.Config) {
		working = *cfg
		cfg.ClickHouse, cfg.BufferLimit, cfg.DrainTimeout = awayDSN(t), 1<<10, 0
	})
	for at := int64(0); h.export(t, "busy/a", otlpJSON(gaugeAt("x", at, 1))).status == http.StatusOK; at++ {
		require.Less(t, at, int64(1000), "the buffer never filled")
	}
	batch := gaugesNamed(1, "kept moved")
	assert.Equal(t, http.StatusServiceUnavailable, h.export(t, "calm/a", otlpJSON(batch...)).status)
	h.restart(t, func(cfg *server.Config) { *cfg = working })
	h.write(t, "calm/a", batch...)
	assert.Equal(t, []string{`{k="v"} 1`}, h.instant(t, "calm/a", "10", `count_over_time({k="v"}[1m])`))
	assert.Equal(t, []string{`{k="v"} 1`}, h.instant(t, "busy/a", "10", `count_over_time({k="v"}[1m])`))
}

func TestRoutesTakeRemoteWritesMetadataAndExemplarsAlong(t *testing.T) {
	t.Parallel()
	h := start(t, hotSince(epoch-day), withConfigText(t, `tenants:
  v1: {routes: [{metrics: ["go_*"], drop: true}, {match: [team=b], to: v1/b}, {metrics: ["unsent_*"], to: v1/b}]}
  v2: {routes: [{metrics: ["go_*"], drop: true}, {match: [team=b], to: v2/b}]}
`))
	said := func(name string, kind model.MetricType) metadata.Metadata {
		return metadata.Metadata{Type: kind, Help: name}
	}
	bucket := labelsOf("wait_bucket", "le", "+Inf", "team", "b")
	for _, version := range []remoteVersion{remoteV1, remoteV2} {
		origin, moved := version.name+"/in", version.name+"/b"
		reply := h.push(t, origin, version,
			sent{labels: bucket, at: 60, metadata: said("wait", model.MetricTypeHistogram)},
			sent{labels: labelsOf("both", "team", "a"), metadata: said("both", model.MetricTypeGauge)},
			sent{labels: labelsOf("both", "team", "b"), metadata: said("both", model.MetricTypeGauge)},
			sent{labels: labelsOf("secret"), metadata: said("secret", model.MetricTypeGauge)},
			sent{labels: labelsOf("go_threads"), metadata: said("go_threads", model.MetricTypeGauge)})
		assert.Equal(t, []string{"5", "0", "0"}, written(reply), "Prometheus would take fewer for a failure")
		h.push(t, origin, version, sent{labels: bucket, at: 50, exemplar: &exemplar.Exemplar{Value: 0.5}})
		wantMoved := "both wait"
		if version.name == remoteV1.name {
			var alone prompb.WriteRequest
			for name := range strings.FieldsSeq("wait both secret go_threads unsent_yet") {
				alone.Metadata = append(alone.Metadata, prompb.MetricMetadata{MetricFamilyName: name, Help: name})
			}
			require.Equal(t, http.StatusNoContent, h.pushBytes(t, origin, version, mustMarshal(&alone)).status)
			wantMoved = "both unsent_yet wait"
		}
		for project, want := range map[string]string{origin: "both secret", moved: wantMoved} {
			var described map[string]any
			h.data(t, project, "metadata", nil, &described)
			assert.Len(t, described, len(strings.Fields(want)), project)
			for name := range strings.FieldsSeq(want) {
				assert.Contains(t, described, name, project)
			}
		}
		exemplars := []string{"query=wait_bucket", "start=0", "end=120"}
		assert.Len(t, h.lookUp(t, moved, "query_exemplars", exemplars), 1)
		h.operate(t, "flush")
		assert.Equal(t, []string{"'" + moved + "'"}, selectRows(t, h.connect(t), "SELECT project FROM exemplars WHERE startsWith(project, {v:String})", object{"v": version.name}))
	}
}
