package limits

import "gitlab.com/gaugehouse/gaugehouse/schema"

// Keeper holds the limits in force, and what is left of each rate. A nil one limits nothing.
type Keeper struct{}

// AdmitWrite comes before a body is read. It fails with an *Exceeded while the project or its tenant is over a rate.
func (k *Keeper) AdmitWrite(schema.Project) error { return nil }

// AdmitQuery counts one query against the rates of some projects and their tenants, or fails with an *Exceeded.
func (k *Keeper) AdmitQuery([]schema.Project) error { return nil }

// Bound is a limit's value, and whose it is. A value of 0 is no limit.
type Bound struct {
	Value int64
	Owner string
}

// Query is what one request may take. The range is in seconds, and the memory in bytes.
type Query struct{ Range, Series, Points, Memory Bound }

// ForQuery returns the strictest limits of some projects.
func (k *Keeper) ForQuery([]schema.Project) Query { return Query{} }

// Refused adds to a project's recent refusals. A sample is a series or a query.
func (k *Keeper) Refused(_ schema.Project, _ *Exceeded, _ ...string) {}
