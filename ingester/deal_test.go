package ingester

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/routing"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// fleetEntry has 200 series of each of 25 pods, which are of 4 teams.
func fleetEntry(firstPod int) entry.Part {
	var b entry.Builder
	b.Reset(shop, 0)
	add := func(pairs ...string) uint32 {
		var set schema.Set
		for i := 0; i < len(pairs); i += 2 {
			set = set.With(schema.Attribute{Key: []byte(pairs[i]), Value: []byte(pairs[i+1])})
		}
		return b.AddSet(set.ID(), set)
	}
	for i := range 20 {
		b.AddMetric(schema.AppendDescriptor(nil, schema.Counter, fmt.Append(nil, "m", i), nil, nil, nil))
		add("n", fmt.Sprint(i))
	}
	for pod := firstPod; pod < firstPod+25; pod++ {
		resource := add("pod", fmt.Sprint(pod), "team", fmt.Sprint(pod%4))
		for i := range uint32(200) {
			b.Add(&entry.Record{Resource: resource, Metric: i / 10, Attributes: i % 10, Point: schema.Point{Time: 1e18, Value: int64(i) * 1000}})
		}
	}
	encoded, header := b.Finish(nil)
	return entry.Part{Header: header, Encoded: encoded, Keys: b.Keys()}
}

// BenchmarkRouting has what routes add to the writing of 100,000 series.
func BenchmarkRouting(b *testing.B) {
	var entries []entry.Part
	for i := range 20 {
		entries = append(entries, fleetEntry(25*i))
	}
	byTeam := func(teams int) (routes []routing.Route) {
		for i := range teams {
			routes = append(routes, routing.Route{Selection: selection.Selection{Match: []string{fmt.Sprint("team=", i)}}, To: schema.Project{Tenant: "team", Name: fmt.Sprint(i)}})
		}
		return routes
	}
	for name, routes := range map[string][]routing.Route{
		"none taken":          {{Selection: selection.Selection{Metrics: []string{"other"}}, Drop: true}},
		"all moved":           {{To: bank}},
		"split by name":       {{Selection: selection.Selection{Metrics: []string{"m1*"}}, To: bank}},
		"split by attribute":  byTeam(4),
		"among 5,000 matches": byTeam(5000),
	} {
		b.Run(name, func(b *testing.B) {
			for i := range routes {
				require.NoError(b, routes[i].Compile())
			}
			router, points := routing.NewRouter(routing.Settings{Shared: routes}), 0
			deal := func(whole entry.Part) {
				d := newDeal(router.Table(shop))
				defer d.release()
				d.encoded = append(d.encoded[:0], whole.Encoded...)
				require.NoError(b, d.read(whole.Header, whole.Keys))
				for _, sh := range d.shares {
					sh.isOpen = true
				}
				parts, err := d.split()
				require.NoError(b, err)
				for _, part := range parts {
					points += len(part.Keys)
				}
			}
			for _, whole := range entries {
				deal(whole)
			}
			points = 0
			for i := 0; b.Loop(); i++ {
				deal(entries[i%len(entries)])
			}
			b.ReportMetric(float64(b.Elapsed())/float64(points), "ns/point")
		})
	}
}
