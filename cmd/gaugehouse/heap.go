package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow by a quarter between collections, or by leastGrowth if that is more.
	leastPercent = 25
	leastGrowth  = 96 << 20
	mostPercent  = 400
)

// paceCollector spares a large heap from doubling, as it would by Go's default,
// and a small one from constant collections. It leaves GOGC to whoever sets that.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 0
	for ticks := time.Tick(250 * time.Millisecond); ; {
		metrics.Read(live)
		percent := int(min(max(100*leastGrowth/(live[0].Value.Uint64()+1), leastPercent), mostPercent))
		// Each change stops the world for a moment.
		if 10*max(percent, current) > 11*min(percent, current) {
			debug.SetGCPercent(percent)
			current = percent
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
