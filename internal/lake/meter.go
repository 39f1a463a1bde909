package lake

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type meter struct{ read, written, appended, removed prometheus.Counter }

func newMeter(l *Lake) meter {
	with := promauto.With(l.Registerer)
	total := func(name, help string, of func(File) int64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() (sum float64) {
			l.tables.Range(func(_, t any) bool {
				if s := t.(*table).state.Load(); s != nil {
					for _, f := range s.files {
						sum += float64(of(f))
					}
				}
				return true
			})
			return sum
		})
	}
	total("gaugehouse_lake_files", "Data files of the lake's tables.", func(File) int64 { return 1 })
	total("gaugehouse_lake_bytes", "The size of those files.", func(f File) int64 { return f.Bytes })
	total("gaugehouse_lake_points", "Points in those files.", func(f File) int64 { return f.Rows })
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return meter{
		read:     counter("gaugehouse_lake_read_bytes_total", "Bytes of data files that were read."),
		written:  counter("gaugehouse_lake_written_bytes_total", "Bytes of data files that were written, also by compaction and deletes."),
		appended: counter("gaugehouse_lake_exported_points_total", "Points that were added to the lake."),
		removed:  counter("gaugehouse_lake_removed_files_total", "Files of any kind that were removed once no table used them."),
	}
}
