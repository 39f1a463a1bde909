package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"

	"gitlab.com/gaugehouse/gaugehouse/bench/load"
	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

// trial is one run on one system.
type trial struct {
	*run
	dir      string
	system   *system.System
	exporter load.Exporter
	api      query.API
	tries    []query.Try // not yet checked
	samples  Samples
}

func (t *trial) start(ctx context.Context, kind *system.Kind) (err error) {
	if t.system, err = system.Start(ctx, kind, t.Binaries[kind], t.dir); err != nil {
		return err
	}
	t.api = query.PromQL{URL: t.system.URL}
	if kind == system.Gaugehouse {
		t.api = query.JSON{URL: t.system.URL}
	}
	t.exporter = load.HTTP{URL: t.system.OTLPURL, Encoding: t.variant.Encoding}
	if t.variant.GRPC {
		exporter, err := load.NewGRPC(t.system.GRPCAddress)
		if err != nil {
			return err
		}
		t.exporter = exporter
	}
	return t.announce("started")
}

// stop undoes as much of start as was done.
func (t *trial) stop() (err error) {
	if t.exporter != nil {
		err = t.exporter.Close()
	}
	if t.system != nil {
		err = errors.Join(err, t.system.Stop())
	}
	if t.Keep {
		t.Log.Printf("kept %s", t.dir)
		return err
	}
	return errors.Join(err, os.RemoveAll(t.dir))
}

func (t *trial) logf(format string, args ...any) {
	t.Log.Printf("%s: %s: %s", t.variant.Name, t.system.Title, fmt.Sprintf(format, args...))
}

func (t *trial) announce(state string) error {
	usage, err := t.system.Usage()
	if err != nil {
		return t.system.Explain(err)
	}
	t.logf("%s: %s, pids %v, %s", state, t.system.URL, usage.PIDs, t.dir)
	return nil
}

// refuses tries an empty request. Only a peer may refuse, and only JSON or gRPC.
func (t *trial) refuses(ctx context.Context) (bool, error) {
	if !t.variant.Encoding.JSON && !t.variant.GRPC {
		return false, nil
	}
	request, err := t.variant.Encoding.Empty()
	if err != nil {
		return false, err
	}
	err = t.exporter.Export(ctx, request)
	if err == nil || ctx.Err() != nil || t.system.Kind == system.Gaugehouse {
		return false, err
	}
	t.logf("refused: %v", err)
	return true, nil
}

// examine does all that is not charged: checks, the forced merge and what follows it.
func (t *trial) examine(ctx context.Context) error {
	t.logf("checking")
	if err := t.api.CheckStored(ctx, t.fleet); err != nil {
		return err
	}
	if t.system.Compacts() && !t.variant.QueriesIngesting {
		bytes, err := t.system.Compact(ctx)
		if err != nil {
			return err
		}
		t.samples.add(Disk, bytes/float64(t.fleet.Points()))
	}
	if t.variant.QueriesMerged {
		if err := t.queryMerged(ctx); err != nil {
			return err
		}
	}
	for _, try := range t.tries {
		if err := errors.Join(ctx.Err(), try.Check(t.fleet)); err != nil {
			return err
		}
	}
	return nil
}
