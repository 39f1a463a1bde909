package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// What the parser lets through must work or be the caller's error, never the server's.
func TestQueriesAtTheLimits(t *testing.T) {
	t.Parallel()
	h := start(t)
	const project, year = "limits/a", 365 * 86400
	long := strings.Repeat(`\`, 64<<10)
	p := point{series: &series{kind: counter, name: "x", attributes: []attribute{{"long", long}}}, start: epoch, time: epoch + minute, value: int64(5)}
	for i := range 99 {
		p.attributes = append(p.attributes, attribute{fmt.Sprint("k", i), "v"})
	}
	h.write(t, project, p)
	for name, change := range map[string]func(*query){
		"most windows":     func(q *query) { q.step, q.interval, q.end = 2, 3, 199_990 },
		"longest interval": func(q *query) { q.step, q.interval = year, 10*year },
		"widest range":     func(q *query) { q.start, q.end, q.step = -epoch/second, 7_258_118_399-epoch/second, year },
		"longest value":    func(q *query) { q.filters = append(q.filters, filter{"long", "eq", long}) },
		"many alternatives": func(q *query) {
			alternatives := []string{"v"}
			for i := range 2000 {
				alternatives = append(alternatives, fmt.Sprintf("pod-%x", i*2654435761))
			}
			q.filters = append(q.filters, filter{"k0", "re", strings.Join(alternatives, "|")})
		},
		"most keys": func(q *query) {
			for _, a := range p.attributes[1:] {
				q.filters, q.by = append(q.filters, filter{a.key, "re", "v|"}), append(q.by, a.key)
			}
		},
	} {
		q := firstHour("increase", named("x"))
		change(&q)
		if results := h.query(t, project, q); assert.Len(t, results, 1, name) {
			assert.Equal(t, "5", results[0].Points[0].value, name)
		}
	}

	for body, status := range map[string]int{
		`{"queries":`:                     http.StatusBadRequest,
		strings.Repeat(" ", 1<<20) + "{}": http.StatusRequestEntityTooLarge,
		string(firstHour("last", named("x"), filter{"k0", "re", `\pL{1000}`}).body()): http.StatusUnprocessableEntity,
	} {
		reply := h.ask(t, project, []byte(body))
		assert.Equal(t, status, reply.status, "%.300s", reply.body)
		assert.Contains(t, reply.body, `{"error":`)
	}

	var many []point
	for i := range 600 {
		many = append(many, gaugeAt("many", 0, 1, attribute{"i", fmt.Sprint(i)}))
	}
	h.write(t, project, many...)
	q := query{filters: []filter{named("many")}, start: -1, end: 90_000, step: 1}
	assert.Equal(t, http.StatusUnprocessableEntity, h.ask(t, project, q.body()).status)
}

// A query this large is divided among statements, and each answers in several blocks.
func TestManySeries(t *testing.T) {
	t.Parallel()
	h := start(t)
	const project, pods, each = "limits/a", 60, 50
	var points []point
	for pod := range pods {
		for i := range each {
			s := &series{kind: counter, name: "x", resource: []attribute{{"pod", fmt.Sprint(pod)}}, attributes: []attribute{{"i", fmt.Sprint(i)}}}
			for step, at := range []int64{-day, 10 * minute, 20 * hour} {
				points = append(points, point{series: s, start: epoch - day - minute, time: epoch + at, value: int64(step*(pod+i) + 1)})
			}
		}
	}
	h.write(t, project, points...)
	var queries []query
	for _, across := range []string{"", "sum", "max"} {
		queries = append(queries, query{filters: []filter{named("x")}, function: "increase", across: across, end: 86400, step: 3600})
	}
	h.compare(t, project, oracle{points: points}, queries)
}
