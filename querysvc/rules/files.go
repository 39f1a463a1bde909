package rules

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/rulefile"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/runner"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// files keeps the running groups in step with the rules folder.
type files struct {
	dir    string
	runner *runner.Runner
	logger *slog.Logger
	bad    prometheus.Gauge

	mutex        sync.Mutex
	seen, loaded []entry
}

func newFiles(dir string, r *runner.Runner, logger *slog.Logger, registerer prometheus.Registerer) *files {
	return &files{dir: dir, runner: r, logger: logger, bad: promauto.With(registerer).NewGauge(prometheus.GaugeOpts{
		Name: "gaugehouse_rule_files_failed", Help: "Rule files and folders that could not be loaded.",
	})}
}

// poll loads a change once it has stood for one poll, so that a file is not read half written.
func (f *files) poll() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	entries := scan(f.dir, "")
	if slices.Equal(entries, f.seen) && !slices.Equal(entries, f.loaded) {
		_ = f.load(entries) // It logs its faults.
	}
	f.seen = entries
}

func (f *files) reload() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.load(scan(f.dir, ""))
}

// load runs the groups of each good file, and the last good groups of each bad one.
func (f *files) load(entries []entry) error {
	running, wanted := f.runner.Definitions(runner.Files), runner.Definitions{}
	totals := map[schema.Project][]*rulefile.Group{}
	var faults []error
	for _, e := range entries {
		definitions, err := f.read(e, totals)
		if err != nil {
			path := filepath.Join(f.dir, e.name)
			f.logger.Error("a rule file was not loaded, and its last good rules keep running", "file", path, "error", err)
			faults = append(faults, fmt.Errorf("%s: %w", path, err))
			definitions = maps.Clone(running)
			maps.DeleteFunc(definitions, func(key runner.Key, _ *rulefile.Group) bool { return !e.covers(key.Namespace) })
		}
		for key, g := range definitions {
			wanted[key], totals[key.Project] = g, append(totals[key.Project], g)
		}
	}
	f.runner.Set(runner.Files, wanted)
	f.loaded = entries
	if f.bad.Set(float64(len(faults))); len(entries) > 0 {
		f.logger.Info("rule files were read", "groups", len(wanted), "bad", len(faults))
	}
	return errors.Join(faults...)
}

// read takes the groups that each project has so far, which count towards its limits.
func (f *files) read(e entry, totals map[schema.Project][]*rulefile.Group) (runner.Definitions, error) {
	if e.fault != "" {
		return nil, errors.New(e.fault)
	}
	project, err := e.project()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(f.dir, e.name))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	groups, err := rulefile.ParseFile(file)
	if err != nil {
		return nil, err
	}
	definitions := runner.Definitions{}
	for _, g := range groups {
		definitions[runner.Key{Project: project, Source: runner.Files, Namespace: e.name, Name: g.Name}] = g
	}
	return definitions, rulefile.CheckTotal(slices.Concat(totals[project], groups))
}
