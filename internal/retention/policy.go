// Package retention knows how long each project's data is kept, and frees the disk of what has expired.
package retention

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
)

const (
	shortest = model.Duration(time.Hour)
	// longest keeps the oldest accepted time within what nanoseconds can express.
	longest = model.Duration(100 * 365 * 24 * time.Hour)
)

// CheckLength returns an error that goes after the setting's name.
func CheckLength(length model.Duration) error {
	switch {
	case length > 0 && length < shortest:
		return fmt.Errorf("is %s, and must be from 1h to 100y (m is minutes: a month is 30d)", length)
	case length < shortest || length > longest:
		return fmt.Errorf("is %s, and must be from 1h to 100y", length)
	}
	return nil
}

// Policy is how long points and rollups are kept. A length of 0 is not set.
type Policy struct {
	Points  model.Duration `json:"retention,omitempty"`
	Rollups model.Duration `json:"rollupRetention,omitempty"`
}

// CheckOrder refuses rollups that are set to go before the points.
func (p Policy) CheckOrder() error {
	if p.Rollups != 0 && p.Rollups < p.Points {
		return errors.New("rollups may not be kept for less time than points: " + p.String())
	}
	return nil
}

func (p Policy) String() string {
	var parts []string
	if p.Points != 0 {
		parts = append(parts, "points "+p.Points.String())
	}
	if p.Rollups != 0 {
		parts = append(parts, "rollups "+p.Rollups.String())
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// or takes what is not set from another.
func (p Policy) or(other Policy) Policy {
	return Policy{cmp.Or(p.Points, other.Points), cmp.Or(p.Rollups, other.Rollups)}
}

func (p Policy) atLeast(other Policy) Policy {
	return Policy{max(p.Points, other.Points), max(p.Rollups, other.Rollups)}
}

// Settings has policies by project, by tenant (group/*) and for the server (*).
type Settings map[gatekeeper.Scope]Policy

var wholeServer = gatekeeper.Scope{Group: gatekeeper.All, Project: gatekeeper.All}

func tenantOf(s gatekeeper.Scope) gatekeeper.Scope {
	return gatekeeper.Scope{Group: s.Group, Project: gatekeeper.All}
}

// rules are all that decides the policies. Once in use, they are replaced and never changed.
type rules struct {
	server    Policy
	noRollups bool
	file      Settings
	// granted were set through the API by an admin of the server, and chosen by any other.
	granted, chosen Settings
}

// resolve returns a scope's policy, and the most that its own admins may choose.
func (r *rules) resolve(scope gatekeeper.Scope) (inForce, allowed Policy) {
	var given, chosen Policy
	for _, level := range [...]gatekeeper.Scope{scope, tenantOf(scope), wholeServer} {
		given, chosen = given.or(r.granted[level]).or(r.file[level]), chosen.or(r.chosen[level])
	}
	given = given.or(r.server)
	if allowed = given.atLeast(Policy{Rollups: given.Points}); r.noRollups {
		allowed.Rollups = allowed.Points
	}
	chosen = chosen.or(given)
	inForce.Points = min(chosen.Points, allowed.Points)
	if inForce.Rollups = inForce.Points; !r.noRollups {
		inForce.Rollups = max(inForce.Points, min(chosen.Rollups, allowed.Rollups))
	}
	return inForce, allowed
}

// longestPoints is no less than any project's, even one that does not exist yet.
func (r *rules) longestPoints() model.Duration {
	most := r.server.Points
	for _, settings := range []Settings{r.file, r.granted} {
		for _, policy := range settings {
			most = max(most, policy.Points)
		}
	}
	return most
}
