package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

type flags struct {
	Variants []string `default:"${variants}" enum:"${variants}" placeholder:"NAME" help:"Variants to run (default: ${variants})."`
	Systems  []string `default:"${systems}" enum:"${systems}" placeholder:"NAME" help:"Systems to measure (default: ${systems})."`
	Pods     int      `help:"Use at most this many pods."`
	Exports  int      `help:"Send at most this many exports."`
	Seed     uint64   `default:"1" help:"Seed of the workload."`
	Repeat   int      `default:"1" help:"Run each variant this many times, and report medians."`
	Tries    int      `default:"11" help:"Time each query this many times once merged."`
	Keep     bool     `help:"Keep each system's data directory and log."`
	Hold     bool     `help:"Leave the first loaded system running until interrupted, for profiling."`

	Gaugehouse string `default:"../bin/gaugehouse" type:"path" help:"Gaugehouse's binary."`
	Peers      string `default:"../.tools" type:"path" help:"Directory of the peers' binaries."`
	WorkDir    string `default:"../.tools" type:"path" help:"Where data directories go. On tmpfs, fsync costs nothing."`
}

// choices gives the flags their lists of names.
func choices() kong.Vars {
	var variants, systems []string
	for _, v := range scenario.Variants {
		variants = append(variants, v.Name)
	}
	for _, kind := range system.Kinds {
		systems = append(systems, kind.Name)
	}
	return kong.Vars{"variants": strings.Join(variants, ","), "systems": strings.Join(systems, ",")}
}

// Validate is called by kong.
func (f *flags) Validate() error {
	switch {
	case len(f.Variants) == 0 || len(f.Systems) == 0:
		return errors.New("--variants and --systems each need a name")
	case f.Repeat < 1 || f.Tries < 1:
		return errors.New("--repeat and --tries must be at least 1")
	case f.Pods < 0 || f.Exports < 0 || f.Exports == 1:
		return errors.New("--pods must be at least 1, and --exports at least 2")
	}
	return nil
}

// config fails at once if a binary is missing.
func (f *flags) config() (scenario.Config, error) {
	c := scenario.Config{Binaries: map[*system.Kind]string{}, WorkDir: f.WorkDir, Seed: f.Seed,
		Pods: f.Pods, Exports: f.Exports, Tries: f.Tries, Keep: f.Keep, Hold: f.Hold,
		Log: log.New(os.Stderr, "", log.Ltime)}
	for _, kind := range system.Kinds {
		if !slices.Contains(f.Systems, kind.Name) {
			continue
		}
		binary := filepath.Join(f.Peers, kind.Name)
		if kind == system.Gaugehouse {
			binary = f.Gaugehouse
		}
		if _, err := exec.LookPath(binary); err != nil {
			return c, err
		}
		c.Systems, c.Binaries[kind] = append(c.Systems, kind), binary
	}
	return c, os.MkdirAll(f.WorkDir, 0o750)
}
