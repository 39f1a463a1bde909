package admission

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// The reasons for shedding.
const (
	queueFull     = "queue_full"
	standingDelay = "standing_delay"
	bufferLag     = "buffer_lag"
)

var classNames = [classes]string{cheap: "cheap", heavy: "heavy"}

type metrics struct {
	wait   [classes]prometheus.Observer
	shed   *prometheus.CounterVec
	paused prometheus.Counter
}

func (c *Controller) register() {
	with := promauto.With(c.Registerer)
	gauge := func(name, help string, labels prometheus.Labels, read func() int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			return float64(read())
		})
	}
	waits := with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "gaugehouse_query_wait_seconds", Help: "Time in the queue, of the queries that had to wait.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"class"})
	for i, name := range classNames {
		labels := prometheus.Labels{"class": name}
		gauge("gaugehouse_queries_running", "Queries that run.", labels, func() int { return c.lanes[i].running })
		gauge("gaugehouse_queries_waiting", "Queries that wait in a queue.", labels, func() int { return c.lanes[i].waiting })
		c.metrics.wait[i] = waits.WithLabelValues(name)
	}
	gauge("gaugehouse_queries_awaiting_flush", "Queries that wait for points to reach ClickHouse.", nil, func() int { return len(c.flushing) })
	gauge("gaugehouse_query_memory_bytes", "Memory that queries have counted as theirs.", nil, func() int { return int(c.memory.Load()) })
	c.metrics.shed = with.NewCounterVec(prometheus.CounterOpts{
		Name: "gaugehouse_queries_shed_total", Help: "Queries that were refused for overload.",
	}, []string{"reason"})
	for _, reason := range []string{queueFull, standingDelay, bufferLag} {
		c.metrics.shed.WithLabelValues(reason)
	}
	c.metrics.paused = with.NewCounter(prometheus.CounterOpts{
		Name: "gaugehouse_query_paused_seconds_total", Help: "Time that workers paused to keep cores free for other tenants.",
	})
}
