// Package sidename keeps the stored keys of a project's sides out of what callers see.
package sidename

import (
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var inWords = func() *strings.Replacer {
	var pairs []string
	for _, side := range slices.Concat(schema.StagedSides, schema.AggregateSides) {
		pairs = append(pairs, schema.Project{}.At(side).Name, " ("+string(side)+")")
	}
	return strings.NewReplacer(pairs...)
}()

// InError rewords an error of ClickHouse, which may quote its statement.
func InError(err error) error {
	if err == nil {
		return nil
	} else if text := inWords.Replace(err.Error()); text != err.Error() {
		return reworded{err, text}
	}
	return err
}

type reworded struct {
	cause error
	text  string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }
