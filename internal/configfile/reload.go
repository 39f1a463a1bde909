package configfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/alecthomas/kong"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/internal/yamlfile"
)

const pollEvery = time.Second

// Reloader follows a file. It compares contents, so it does not matter how the file is replaced.
type Reloader struct {
	path   string
	flags  []*kong.Flag
	apply  func(*File)
	logger *slog.Logger
	failed prometheus.Gauge

	mutex       sync.Mutex
	first, good *File
	isBad       bool
	seen, tried reading
}

// reading tells one state of the file from another.
type reading struct {
	hash  uint64
	fault string
}

func readingOf(content []byte, err error) reading {
	if err != nil {
		return reading{fault: err.Error()}
	}
	return reading{hash: xxh3.Hash(content)}
}

// NewReloader calls apply with the file as it is, and later with each good change.
func NewReloader(path string, flags []*kong.Flag, apply func(*File), logger *slog.Logger, registerer prometheus.Registerer) (*Reloader, error) {
	f, err := Read(path, flags)
	if err != nil {
		return nil, err
	}
	apply(f)
	return &Reloader{
		path: path, flags: flags, apply: apply, logger: logger, first: f, good: f, tried: readingOf(f.content, nil),
		failed: promauto.With(registerer).NewGauge(prometheus.GaugeOpts{
			Name: "gaugehouse_config_reload_failed", Help: "1 while the configuration file is bad, and its last good values are in force.",
		}),
	}, nil
}

// Run loads a change once it has stood for one poll, so that a file is not read as it is written.
func (r *Reloader) Run(ctx context.Context) {
	for tick := time.Tick(pollEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			r.poll()
		}
	}
}

func (r *Reloader) poll() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	content, err := load(r.path)
	now := readingOf(content, err)
	if now == r.seen && now != r.tried {
		_ = r.try(content, err) // It logs its faults.
	}
	r.seen = now
}

// Reload reads the file at once.
func (r *Reloader) Reload() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.try(load(r.path))
}

// Failed reports whether the file was bad when it was last tried.
func (r *Reloader) Failed() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.isBad
}

func (r *Reloader) try(content []byte, err error) error {
	r.tried = readingOf(content, err)
	var f *File
	if err == nil {
		if f, err = parse(content, r.flags); f != nil {
			err = cmp.Or(err, f.checkWhole(r.good))
		}
	}
	if err = yamlfile.InFile(r.path, err); err != nil {
		r.isBad = true
		r.failed.Set(1)
		r.logger.Error("the configuration file was not reloaded, and its last good values stay in force", "error", err)
		return err
	}
	r.good, r.isBad = f, false
	r.apply(f)
	r.failed.Set(0)
	r.logger.Info("the configuration file was reloaded", "file", r.path)
	if !maps.Equal(f.values, r.first.values) || !reflect.DeepEqual(f.Collector, r.first.Collector) {
		r.logger.Warn("only limits, routes, tenants, projects and SQL rules are reloaded: the file's other changes need a restart", "file", r.path)
	}
	return nil
}

// checkWhole refuses valid YAML that looks like the front of a longer file.
func (f *File) checkWhole(before *File) error {
	rest, isFront := bytes.CutPrefix(before.content, f.content)
	restOfLine, _, endsLine := bytes.Cut(rest, []byte("\n"))
	midLine := len(f.content) > 0 && f.content[len(f.content)-1] != '\n' && endsLine && len(bytes.TrimSpace(restOfLine)) > 0
	switch {
	case f.last == nil && before.last != nil:
		return errors.New(`it is empty, as if cut off: to go back to the defaults, write "limits: {}"`)
	case isFront && midLine:
		return errors.New("it ends in the middle of a line of the file before, as if cut off: if it is whole, add a line break")
	case f.endsOpen() && (!before.endsOpen() || isFront && len(bytes.TrimSpace(rest)) > 0):
		return fmt.Errorf("line %d: the last key has no value, as if the file were cut off: remove the key, or give it one", f.last.Line)
	}
	return nil
}

func (f *File) endsOpen() bool {
	return f.last != nil && f.last.ShortTag() == "!!null" && f.last.Value == ""
}
