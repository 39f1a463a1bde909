package scenario

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/bench/load"
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const (
	// ManyRules is how many one of the servers of Aggregated has.
	ManyRules = 5000
	// SurgeFactor is how many times the usual pods a surge has.
	SurgeFactor = 5

	podKeys    = "[k8s.pod.name, service.instance.id, k8s.node.name]"
	rulesHead  = "projects:\n  " + workload.DefaultProject + ":\n    aggregations:\n"
	oneRule    = rulesHead + `      - {metrics: "*", drop: ` + podKeys + "}\n"
	peersRules = `
- {match: '{__name__=~".+_total"}', interval: 1m, without: [k8s_pod_name, service_instance_id, k8s_node_name], outputs: [increase]}
- {match: '{__name__!~".+_total"}', interval: 1m, without: [k8s_pod_name, service_instance_id, k8s_node_name], outputs: [sum_samples, count_samples, min, max]}
`
)

// manyRules aggregates what oneRule does. A rule for each service takes its series, after thousands that name
// other metrics, have other patterns, or name the fleet's metrics and match other services.
func manyRules(fleet *workload.Fleet) string {
	var text strings.Builder
	text.WriteString(rulesHead)
	for i := range ManyRules {
		var selection string
		switch service := i - (ManyRules - workload.Services); {
		case service >= 0:
			selection = `metrics: "*", match: service.name=` + workload.ServiceName(service)
		case i%3 == 0:
			selection = fmt.Sprintf("metrics: other.metric.%d", i)
		case i%3 == 1:
			selection = fmt.Sprintf(`metrics: "team%d.*.seconds"`, i)
		default:
			selection = fmt.Sprintf("metrics: %s, match: service.name=other-%d", fleet.Metrics[i%len(fleet.Metrics)].Name, i)
		}
		fmt.Fprintf(&text, "      - {%s, drop: %s}\n", selection, podKeys)
	}
	return text.String()
}

func (r *run) aggregates(ctx context.Context) error {
	play := map[string]func(context.Context) error{Aggregated.Name: r.aggregationCost, Surge.Name: r.surge, ShortLived.Name: r.needle}
	if err := play[r.variant.Name](ctx); err != nil {
		return fmt.Errorf("%s: %w", r.variant.Name, err)
	}
	return nil
}

// with runs some work on a new server, and records its samples unless that fails.
func (r *run) with(ctx context.Context, kind *system.Kind, option system.Option, work func(*trial) error) (err error) {
	if !slices.Contains(r.Systems, kind) {
		return work(nil)
	}
	t, err := r.start(ctx, kind, option)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.stop()) }()
	if err := work(t); err != nil {
		return t.system.Explain(err)
	}
	r.results.add(t.subject(), t.samples)
	return nil
}

func (r *run) aggregationCost(ctx context.Context) error {
	err := r.with(ctx, system.Gaugehouse, system.Configured(oneRule), func(one *trial) error {
		return r.with(ctx, system.Gaugehouse, system.Configured(manyRules(r.fleet)), func(many *trial) error {
			return r.with(ctx, system.VictoriaMetrics, system.StreamAggregating(peersRules), func(peer *trial) error {
				figures := map[*trial]Figure{one: CPU, many: ManyRulesCPU, peer: CPU}
				delete(figures, nil)
				return r.loadByTurns(ctx, figures)
			})
		})
	})
	if err != nil {
		return err
	}
	return r.with(ctx, system.Prometheus, system.Snapshotting, func(t *trial) error {
		if t == nil {
			return nil
		}
		if err := errors.Join(load.New(t.exporter, r.requests, load.FullSpeed).Send(ctx), t.checkStored(ctx)); err != nil {
			return err
		}
		bytes, err := t.system.BlockBytes(ctx)
		t.samples.add(LakeDisk, bytes/float64(r.fleet.Points()))
		return err
	})
}

// loadByTurns gives each server an export in turn, so that the machine's changes of speed meet all alike. It
// charges each all its CPU, with a flush and an export to the lake for every five minutes of points.
func (r *run) loadByTurns(ctx context.Context, figures map[*trial]Figure) (err error) {
	each := func(do func(*trial) error) {
		for t := range figures {
			if err == nil {
				err = t.system.Explain(do(t))
			}
		}
	}
	debug.FreeOSMemory() // so that our collector does not run on the clock
	before := map[*trial]system.Usage{}
	each(func(t *trial) (err error) {
		before[t], err = t.system.Usage()
		return err
	})
	for cycle := range slices.Chunk(r.requests, cycleExports) {
		for export := range slices.Chunk(cycle, 1) {
			each(func(t *trial) error { return load.New(t.exporter, export, load.FullSpeed).Send(ctx) })
		}
		each(func(t *trial) error { return t.system.Export(ctx) })
	}
	each(func(t *trial) error { return t.system.Rest(ctx) })
	points := float64(r.fleet.Points())
	each(func(t *trial) error {
		after, err := t.system.Usage()
		t.samples.add(figures[t], float64(after.CPU-before[t].CPU)/points)
		return err
	})
	each(func(t *trial) error {
		if !t.ours() {
			return t.system.CheckAggregated(ctx, points)
		} else if figures[t] == CPU {
			bytes, err := t.system.Gauge(ctx, "gaugehouse_lake_bytes")
			if t.samples.add(LakeDisk, bytes/points); err != nil {
				return err
			}
		}
		return t.checkStored(ctx)
	})
	return err
}

// surge loads the usual pods into one server, and five times as many into another.
func (r *run) surge(ctx context.Context) error {
	spec := r.fleet.Spec
	spec.Pods = max(spec.Pods/SurgeFactor, workload.Services)
	usual := *r
	usual.fleet = workload.New(spec)
	var err error
	if usual.requests, err = usual.fleet.Requests(ctx, r.variant.Encoding); err != nil {
		return err
	}
	debug.FreeOSMemory() // so that our collector does not run on the clock
	for of, label := range map[*run]func(Figure) Figure{&usual: Usually, r: func(f Figure) Figure { return f }} {
		if err := of.with(ctx, system.Gaugehouse, system.Configured(oneRule), func(t *trial) error { return t.loadWithAlerts(ctx, label) }); err != nil {
			return err
		}
	}
	return nil
}

// loadWithAlerts asks once as each minute is in, so that every try pays for finishing its interval.
func (t *trial) loadWithAlerts(ctx context.Context, label func(Figure) Figure) error {
	const perMinute, warmUp = int(time.Minute / workload.Interval), 2
	alert := query.Alerts[len(query.Alerts)-1]
	g := &timing{query: alert, api: t.promQL()}
	var peak uint64
	err := alongside(ctx, func(ctx context.Context) error {
		for first := 0; first+perMinute <= len(t.requests); first += perMinute {
			if err := load.New(t.exporter, t.requests[first:first+perMinute], load.FullSpeed).Send(ctx); err != nil {
				return err
			}
			if first >= warmUp*perMinute {
				g.try(ctx, t.fleet.ExportStart(first+perMinute), false)
			}
		}
		return errors.Join(g.err, t.system.Export(ctx))
	}, func(_ context.Context, over <-chan struct{}) (err error) {
		peak, err = t.peakMemory(over)
		return err
	})
	if err == nil {
		err = g.api.Check(t.fleet, g.tries...)
	}
	if err != nil {
		return err
	}
	t.samples.add(label(Memory), float64(peak)/(1<<20))
	t.samples.add(label(SlowestAlert), slices.Max(milliseconds(g.tries)))
	t.samples.add(label(Took(Aggregates, alert.Name, PromQL)), milliseconds(g.tries)...)
	for figure, name := range map[Figure]string{FastSeries: "gaugehouse_hot_series", FastPoints: "gaugehouse_aggregate_points_total", FastBytes: "gaugehouse_hot_bytes"} {
		value, err := t.system.Gauge(ctx, name)
		if t.samples.add(label(figure), value); err != nil {
			return err
		}
	}
	return t.checkStored(ctx)
}

// needle puts a few pods that live for the whole hour among the variant's many short-lived ones.
func (r *run) needle(ctx context.Context) error {
	lasting := workload.New(workload.Spec{Seed: ^r.Seed, Start: r.fleet.Start, Pods: workload.Services, Exports: r.fleet.Exports})
	requests, err := lasting.Requests(ctx, r.variant.Encoding)
	if err != nil {
		return err
	}
	for export := range requests {
		requests[export] = append(requests[export], r.requests[export]...)
	}
	return r.with(ctx, system.Gaugehouse, system.Configured(oneRule), func(t *trial) error {
		for cycle := range slices.Chunk(requests, cycleExports) {
			if err := errors.Join(load.New(t.exporter, cycle, load.FullSpeed).Send(ctx), t.system.Export(ctx)); err != nil {
				return err
			}
		}
		if err := t.system.Rest(ctx); err != nil {
			return err
		}
		t.samples.add(LakeSeries, float64(r.fleet.Series()+lasting.Series()))
		t.fleet = lasting
		// The first try finds nothing in any cache.
		first := &timing{query: Needle.For(lasting), api: t.promQL()}
		if first.try(ctx, lasting.End(), false); first.err != nil {
			return first.err
		}
		t.samples.add(FirstNeedle, milliseconds(first.tries)...)
		t.timeAtRest(ctx, t.timings(Aggregates, []query.Query{first.query}))
		return first.api.Check(lasting, first.tries...)
	})
}

// Needle is one pod's hour.
var Needle = query.Light[len(query.Light)-1]
