// Package search is the SearchContext: a query request, parsed and checked.
package search

import (
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// NameKey is the key by which filters reach a metric's name.
const NameKey = "__name__"

// Context is a valid request with every default filled in.
type Context struct {
	// Project comes from the server, never from the body.
	Project    schema.Project
	Start, End schema.UnixMilli
	Step       time.Duration
	// Queries are those whose results were asked for, by name.
	Queries []Query
}

// Query selects series, computes over time, and then across series.
type Query struct {
	Name    string
	Filters []Filter
	// Function is empty where each metric should use the one that suits it.
	Function eval.Function
	Grid     eval.Grid
	// Per is the time that a rate is scaled to.
	Per time.Duration
	// GroupBy is nil where each series is a result of its own.
	GroupBy *GroupBy
}

// Filter tests an attribute of the point or, if it has none of that key, of its resource.
type Filter struct {
	Key string
	eval.Matcher
}

// GroupBy joins the series of a metric that agree on some keys.
type GroupBy struct {
	Keys     []string
	Function eval.Function
}
