package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/load"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
	"gitlab.com/gaugehouse/gaugehouse/bench/workload"
)

const (
	authRounds = 2
	// cycleExports make up one of Gaugehouse's five-minute flush cycles.
	cycleExports = 20
)

// auth loads two servers by turns, an export each, so that the machine's changes of speed meet both alike.
func (r *run) auth(ctx context.Context) error {
	for range authRounds {
		if err := r.authRound(ctx); err != nil {
			return fmt.Errorf("%s: %w", r.variant.Name, err)
		}
	}
	return nil
}

func (r *run) authRound(ctx context.Context) (err error) {
	open, err := r.start(ctx, system.Gaugehouse)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, open.stop()) }()
	guarded, err := r.start(ctx, system.Gaugehouse, system.Authenticating)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, guarded.stop()) }()
	if err := guarded.useTokens(ctx); err != nil {
		return guarded.system.Explain(err)
	}

	debug.FreeOSMemory() // so that our collector does not run on the clock
	figures := map[*trial]Figure{open: OpenCPU, guarded: AuthCPU}
	turns := []*trial{open, guarded}
	for cycle := range slices.Chunk(r.requests, cycleExports) {
		if err := r.authCycle(ctx, cycle, turns, figures); err != nil {
			return err
		}
	}
	for t := range figures {
		if err := t.checkStored(ctx); err != nil {
			return t.system.Explain(err)
		}
	}
	for t := range figures {
		r.results.add(t.subject(), t.samples)
	}
	return nil
}

// authCycle adds one sample for each server: all the CPU that it used while both took and flushed some exports.
func (r *run) authCycle(ctx context.Context, exports [][]workload.Request, turns []*trial, figures map[*trial]Figure) error {
	// Each step has the other server go first.
	each := func(do func(*trial) error) error {
		defer slices.Reverse(turns)
		for _, t := range turns {
			if err := do(t); err != nil {
				return t.system.Explain(err)
			}
		}
		return nil
	}
	before := map[*trial]system.Usage{}
	if err := each(func(t *trial) (err error) {
		before[t], err = t.system.Usage()
		return err
	}); err != nil {
		return err
	}
	for export := range slices.Chunk(exports, 1) {
		if err := each(func(t *trial) error { return load.New(t.exporter, export, load.FullSpeed).Send(ctx) }); err != nil {
			return err
		}
	}
	if err := each(func(t *trial) error { return t.system.Flush(ctx) }); err != nil {
		return err
	}
	return each(func(t *trial) error {
		after, err := t.system.Usage()
		t.samples.add(figures[t], float64(after.CPU-before[t].CPU)/float64(len(exports)*r.fleet.PointsPerExport()))
		return err
	})
}

// useTokens gives each project its own, and makes sure that a write needs it.
func (t *trial) useTokens(ctx context.Context) error {
	exporter := load.HTTP{URL: t.system.OTLPURL, Tokens: map[string]string{}}
	status, err := exporter.Call(workload.Request{Project: t.fleet.Project(0)}).Status(ctx)
	if err != nil {
		return err
	}
	if status != http.StatusUnauthorized {
		return fmt.Errorf("a write without a token got status %d", status)
	}
	for slot := range t.fleet.Pods {
		if project := t.fleet.Project(slot); exporter.Tokens[project] == "" {
			if exporter.Tokens[project], err = t.system.WriteToken(ctx, project); err != nil {
				return err
			}
		}
	}
	t.exporter = exporter
	return nil
}
