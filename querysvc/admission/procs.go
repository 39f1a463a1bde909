package admission

import (
	"os"
	"runtime"
	"sync"
	"time"
)

// extraProcs are beyond the cores: one to hear of a request, and one for the flusher or the collector.
const extraProcs = 2

var procs struct {
	sync.Mutex
	// usual is 0 unless GOMAXPROCS is raised.
	usual   int
	restore *time.Timer
}

// RaiseProcs raises GOMAXPROCS until it has not been called for a while. Go lets a new request wait up to 20 ms
// for a busy goroutine, while the kernel soon gives a core to a thread that has just woken.
func RaiseProcs() {
	procs.Lock()
	defer procs.Unlock()
	if procs.usual != 0 {
		procs.restore.Reset(lately)
		return
	}
	procs.usual = runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + extraProcs)
	procs.restore = time.AfterFunc(lately, func() {
		procs.Lock()
		defer procs.Unlock()
		if os.Getenv("GOMAXPROCS") == "" {
			runtime.SetDefaultGOMAXPROCS() // It follows a container's limit.
		} else {
			runtime.GOMAXPROCS(procs.usual)
		}
		procs.usual = 0
	})
}
