package promstore

import (
	"context"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
)

const (
	// censusMetrics is how many have their series in memory at a time.
	censusMetrics = 512
	pairBytes     = 96
)

// Census counts the series of a range, and those that have each label and value.
type Census struct {
	Series int
	Pairs  map[labels.Label]int
	// bytes is the memory of the pairs.
	bytes int64
}

// Census reads no points, but for the bounds of raw histograms.
func (r *Range) Census(ctx context.Context) (*Census, error) {
	c := &Census{Pairs: map[labels.Label]int{}}
	parts, err := r.disjointParts(ctx)
	for i := 0; err == nil && i < len(parts); i++ {
		err = c.take(ctx, parts[i])
	}
	return c, err
}

func (c *Census) take(ctx context.Context, r *Range) error {
	sel, turn := newSelector(nil), r.store.Turn
	all, err := r.named(ctx, sel)
	if err != nil {
		return err
	}
	for metrics := range slices.Chunk(all.metrics, censusMetrics) {
		mark, held := turn.Mark(), c.bytes
		found, err := r.presentOf(ctx, sel, sel.among(metrics))
		if err != nil {
			return err
		}
		c.count(ctx, found.all)
		turn.Rewind(mark)
		if err := turn.Memory(c.bytes - held); err != nil {
			return err
		}
	}
	return nil
}

func (c *Census) add(set labels.Labels, series int) {
	set.Range(func(l labels.Label) {
		if _, known := c.Pairs[l]; !known {
			c.bytes += int64(pairBytes + len(l.Name) + len(l.Value))
			l = labels.Label{Name: strings.Clone(l.Name), Value: strings.Clone(l.Value)}
			c.Pairs[l] = 0
		}
		c.Pairs[l] += series
	})
}

// layer is a resource's or a point's set as one naming shows it.
type layer struct {
	*index.Set
	index.Naming
}

// count goes by each layer of the streams' labels, since many streams share one.
// It joins the layers only of a stream in which two might have a label of one name.
func (c *Census) count(ctx context.Context, all []stream) {
	type tally struct {
		shown    labels.Labels
		series   int
		mayClash bool
	}
	var (
		flat             = flattener{Projection: Everything}
		resources, owns  = map[layer]*tally{}, map[layer]*tally{}
		faces            = map[*face]int{}
		ofResources      = map[string]bool{}
		member           *index.Member
		resource, ofFace = (*tally)(nil), func(name string) bool { return name == model.MetricNameLabel || slices.Contains(boundLabelOf[:], name) }
	)
	for _, s := range all {
		if s.Member == member {
			continue
		}
		member = s.Member
		if key := (layer{s.Resource, s.Metric.Naming}); resources[key] == nil {
			t := &tally{shown: flat.labels(stream{&index.Series{Member: member, Own: index.NoAttributes}, &face{}})}
			t.shown.Range(func(l labels.Label) { ofResources[l.Name], t.mayClash = true, t.mayClash || ofFace(l.Name) })
			resources[key] = t
		}
	}
	member = nil
	for i, s := range all {
		if i%4096 == 0 {
			eval.Pause(ctx)
		}
		if s.Member != member {
			member, resource = s.Member, resources[layer{s.Resource, s.Metric.Naming}]
		}
		key := layer{s.Own, s.Metric.Naming}
		own := owns[key]
		if own == nil {
			own = &tally{shown: s.Own.Labels[key.Naming]}
			own.shown.Range(func(l labels.Label) { own.mayClash = own.mayClash || ofResources[l.Name] || ofFace(l.Name) })
			owns[key] = own
		}
		if own.mayClash || resource.mayClash {
			c.add(flat.labels(s), 1)
			continue
		}
		resource.series++
		own.series++
		faces[s.face]++
	}
	for _, layers := range [...]map[layer]*tally{resources, owns} {
		for _, t := range layers {
			if t.series > 0 {
				c.add(t.shown, t.series)
			}
		}
	}
	for f, series := range faces {
		c.add(flat.labels(stream{blank, f}), series)
	}
	c.Series += len(all)
}
