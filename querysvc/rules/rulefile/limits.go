package rulefile

import (
	"fmt"
	"time"
)

// MaxBytes bounds a file or a request, also once its YAML aliases are written out.
const MaxBytes = 4 << 20

const (
	minInterval        = time.Second
	maxNameBytes       = 256
	maxGroupRules      = 1000
	maxGroupLabelBytes = 4 << 10

	maxProjectGroups = 500
	maxProjectRules  = 10_000
	maxProjectBytes  = 16 << 20
)

// CheckTotal checks the limits on all that a project has from one source.
func CheckTotal(groups []*Group) error {
	rules, bytes := 0, 0
	for _, g := range groups {
		rules, bytes = rules+len(g.Rules), bytes+len(g.encoded)
	}
	for _, total := range []struct {
		what        string
		count, most int
	}{{"groups", len(groups), maxProjectGroups}, {"rules", rules, maxProjectRules}, {"bytes of rules", bytes, maxProjectBytes}} {
		if total.count > total.most {
			return fmt.Errorf("the project would have %d %s, over the limit of %d", total.count, total.what, total.most)
		}
	}
	return nil
}
