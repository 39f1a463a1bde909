// Package search is the SearchContext: a query request, parsed and checked.
package search

import (
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/formula"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// NameKey is the key by which filters and legends reach a metric's name.
const NameKey = "__name__"

// Context is a valid request with every default filled in.
type Context struct {
	// Grant comes from the server, never from the body.
	gatekeeper.Grant
	Start, End schema.UnixMilli
	Step       time.Duration
	// Queries are those that the answer needs. A formula comes after its operands.
	Queries []Query
	Explain bool
	// Text is the queries as they were sent, without the time.
	Text string
}

// Query selects series, computes over time, and then across series. Or else it is a formula.
type Query struct {
	Name string
	// Hidden marks one that is only an operand.
	Hidden bool
	// Grid has the windows that are read. They are shown Shift milliseconds later.
	Grid  eval.Grid
	Shift int64

	Filters Filters
	// Function is empty where each metric should use the one that suits it.
	Function eval.Function
	// Per is the time that a rate is scaled to.
	Per time.Duration
	// GroupBy is nil where each series is a result of its own.
	GroupBy *GroupBy
	// Exemplars is how many trace ids each point may have.
	Exemplars int

	Formula *formula.Formula
	Unit    string

	// These apply to the results, in this order.
	Functions []Call
	Having    []Condition
	SortBy    []Order
	Limit     int
	ReduceTo  eval.Function
	Legend    Legend
}

// Across returns the function that joins series, or "" if they stay apart.
func (q *Query) Across() eval.Function {
	if q.GroupBy == nil {
		return ""
	}
	return q.GroupBy.Function
}

// GroupBy joins the series of a metric that agree on some keys.
type GroupBy struct {
	Keys     []string
	Function eval.Function
}

// Call is a series function with its argument.
type Call struct {
	Name     string
	Argument float64
}

// Transform returns what the function does.
func (c Call) Transform() eval.Transform { return eval.Transforms[c.Name] }

// Condition tests a point's value.
type Condition struct {
	Operator eval.Operator
	// Operands are sorted.
	Operands []float64
}

// Order sorts results by an attribute or, if it has no key, by a reduction of their points.
type Order struct {
	Key        string
	Function   eval.Function
	Descending bool
}

// Legend is text and keys in turn, beginning with text. It is nil if none was given.
type Legend []string

// Bytes is the length of its text and keys.
func (l Legend) Bytes() (total int) {
	for _, part := range l {
		total += len(part)
	}
	return total
}

// Range returns the longest time that one of the queries reads.
func (c *Context) Range() (longest time.Duration) {
	for i := range c.Queries {
		if q := &c.Queries[i]; q.Formula == nil {
			longest = max(longest, time.Duration(c.End-c.Start)*time.Millisecond, time.Duration(q.Grid.Interval)*time.Millisecond)
		}
	}
	return longest
}

// Metrics returns all the names that the queries read, or nil if they cannot be listed.
func (c *Context) Metrics() (names []string) {
	for i := range c.Queries {
		own := c.Queries[i].Filters.Names()
		if own == nil && c.Queries[i].Formula == nil {
			return nil
		}
		names = append(names, own...)
	}
	return names
}
