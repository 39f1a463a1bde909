package deletion

import "time"

// Request is the body that asks for a delete. It has one of Match, Metrics and All.
type Request struct {
	// Scope is group/project, or group/* for a tenant.
	Scope   string    `json:"scope"`
	Match   []string  `json:"match,omitempty"`
	Metrics []string  `json:"metrics,omitempty"`
	All     bool      `json:"all,omitempty"`
	Start   time.Time `json:"start,omitzero"`
	End     time.Time `json:"end,omitzero"`
	DryRun  bool      `json:"dryRun,omitempty"`
}

// Reply has counts after a dry run, and otherwise deletes.
type Reply struct {
	Counts  []Count  `json:"counts,omitzero"`
	Deletes []Status `json:"deletes,omitzero"`
}
