package insights

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
)

// forgone is the part of the greatest possible saving that is given up so that cheap labels can stay.
const forgone = 10

// column is a key of some series, in all its spellings that a rule takes for one.
type column struct {
	name string
	// hashes has its attributes' for each set that has any.
	hashes [layers]map[uint32]uint64
	values int
	isUsed bool
}

func columnsOf(r *roster, all []member, isUsed func(key string) bool) []*column {
	byKey, byName := map[string]*column{}, map[string]*column{}
	for layer := range layers {
		seen := map[uint32]bool{}
		for _, one := range all {
			if seen[one[layer]] {
				continue
			}
			seen[one[layer]] = true
			r.setOf(one, layer).Range(func(l labels.Label) {
				c := byName[l.Name]
				if c == nil {
					c = cmp.Or(byKey[selection.Key(l.Name)], &column{name: l.Name, hashes: [layers]map[uint32]uint64{{}, {}}})
					byKey[selection.Key(l.Name)], byName[l.Name] = c, c
					c.name, c.isUsed = min(c.name, l.Name), c.isUsed || isUsed(l.Name) || aggregation.IsAlwaysKept(l.Name)
				}
				c.hashes[layer][one[layer]] += hashOf(layer, l)
			})
		}
	}
	for _, c := range byKey {
		hashes := slices.AppendSeq(slices.Collect(maps.Values(c.hashes[resourceLayer])), maps.Values(c.hashes[ownLayer]))
		slices.Sort(hashes)
		c.values = len(slices.Compact(hashes))
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *column) int {
		return cmp.Or(cmp.Compare(a.values, b.values), strings.Compare(a.name, b.name))
	})
}

// grouping has the output of each series, given the columns that are kept so far.
type grouping struct {
	members        []member
	outputs, trial []uint64
	count          int64
	distinct       map[uint64]struct{}
}

// keep adds a column, unless there would then be more than some number of outputs.
func (g *grouping) keep(c *column, most int64) bool {
	clear(g.distinct)
	var ofResource uint64
	for i, one := range g.members {
		if i == 0 || one[resourceLayer] != g.members[i-1][resourceLayer] {
			ofResource = c.hashes[resourceLayer][one[resourceLayer]]
		}
		g.trial[i] = g.outputs[i] + ofResource + c.hashes[ownLayer][one[ownLayer]]
		if g.distinct[g.trial[i]] = struct{}{}; int64(len(g.distinct)) > most {
			return false
		}
	}
	g.outputs, g.trial, g.count = g.trial, g.outputs, int64(len(g.distinct))
	return true
}

// chooseDrop returns the keys to drop from some series, and how many outputs would be left, each of which takes some series.
//
// It drops every unused key, and then takes them back, those with the fewest values first, while most of the saving is
// left. Keys that go together thus share one fate: each adds as many outputs as its twin, and none once that is kept.
func chooseDrop(ctx context.Context, r *roster, all []member, perOutput int64, isUsed func(key string) bool) (drop []string, outputs int64) {
	series := int64(len(all))
	g := grouping{members: all, outputs: make([]uint64, series), trial: make([]uint64, series), count: min(series, 1), distinct: map[uint64]struct{}{}}
	columns := columnsOf(r, all, isUsed)
	for _, c := range columns {
		if eval.Pause(ctx); ctx.Err() != nil || c.isUsed && !g.keep(c, series/perOutput) {
			return nil, series
		}
	}
	most := g.count + (series/perOutput-g.count)/forgone
	for _, c := range columns {
		if eval.Pause(ctx); ctx.Err() == nil && !c.isUsed && !g.keep(c, most) {
			drop = append(drop, c.name)
		}
	}
	slices.Sort(drop)
	return drop, g.count
}
