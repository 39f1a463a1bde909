package promstore

import (
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
)

// Projection is the labels that an aggregation or a match goes by: those that
// it names, which are sorted, or else all others.
type Projection struct {
	Names   []string
	Without bool
}

// Everything keeps all labels.
var Everything = Projection{Without: true}

// Keeps reports whether a label is one of them.
func (p Projection) Keeps(name string) bool { return slices.Contains(p.Names, name) != p.Without }

// Key returns bytes that are equal for the sets that agree on the labels. It overwrites buf.
func (p Projection) Key(buf []byte, set labels.Labels) []byte {
	if p.Without {
		return set.BytesWithoutLabels(buf, p.Names...)
	}
	return set.BytesWithLabels(buf, p.Names...)
}

// Nameless also leaves out the labels that go with a metric's name.
func (p Projection) Nameless() Projection {
	if !p.Without {
		return Projection{Names: slices.DeleteFunc(slices.Clone(p.Names), index.IsOfName)}
	}
	names := append(slices.Clone(p.Names), model.MetricNameLabel, model.MetricTypeLabel, model.MetricUnitLabel)
	slices.Sort(names)
	return Projection{Names: names, Without: true}
}

// flattener joins the layers of streams' labels. Where two have a name the
// first of these wins: the face, the resource's target, the point, the resource.
type flattener struct {
	Projection
	resource *index.Set
	naming   index.Naming
	// under has the resource's labels that are kept.
	under, own, joined, scratch []labels.Label
	target                      []labels.Label
	builder                     labels.ScratchBuilder
}

func (f *flattener) kept(dst []labels.Label, set labels.Labels) []labels.Label {
	set.Range(func(l labels.Label) {
		if f.Keeps(l.Name) {
			dst = append(dst, l)
		}
	})
	return dst
}

// overlay appends the labels of two sorted lists, of which the first wins.
func overlay(dst, over, under []labels.Label) []labels.Label {
	for _, l := range over {
		for ; len(under) > 0 && under[0].Name <= l.Name; under = under[1:] {
			if under[0].Name != l.Name {
				dst = append(dst, under[0])
			}
		}
		dst = append(dst, l)
	}
	return append(dst, under...)
}

func (f *flattener) labels(s stream) labels.Labels {
	if naming := s.Metric.Naming; s.Resource != f.resource || naming != f.naming {
		f.resource, f.naming, f.target = s.Resource, naming, f.target[:0]
		if f.under = f.kept(f.under[:0], s.Resource.Labels[naming]); naming == index.Translated {
			f.target = f.kept(f.target, s.Resource.Target)
		}
	}
	// These are in order: a name, instance and job, and le or quantile.
	f.scratch = f.scratch[:0]
	if f.Keeps(model.MetricNameLabel) && s.name != "" {
		f.scratch = append(f.scratch, labels.Label{Name: model.MetricNameLabel, Value: s.name})
	}
	if f.scratch = append(f.scratch, f.target...); s.boundText != "" && f.Keeps(boundLabelOf[s.part]) {
		f.scratch = append(f.scratch, labels.Label{Name: boundLabelOf[s.part], Value: s.boundText})
	}
	f.own = f.kept(f.own[:0], s.Own.Labels[f.naming])
	f.joined = overlay(f.joined[:0], f.scratch, f.own)
	f.scratch = overlay(f.scratch[:0], f.joined, f.under)
	f.builder.Reset()
	for _, l := range f.scratch {
		f.builder.Add(l.Name, l.Value)
	}
	return f.builder.Labels()
}

// Groups numbers the distinct label sets that it is given.
type Groups struct {
	Labels  []labels.Labels
	numbers map[string]int32
	key     []byte
}

// Find returns the number of a set, or -1.
func (g *Groups) Find(set labels.Labels) int32 {
	g.key = set.Bytes(g.key)
	if number, found := g.numbers[string(g.key)]; found {
		return number
	}
	return -1
}

// Add returns the number of a set, which is new if the set is.
func (g *Groups) Add(set labels.Labels) int32 {
	number := g.Find(set)
	if number < 0 {
		if number = int32(len(g.Labels)); g.numbers == nil {
			g.numbers = map[string]int32{}
		}
		g.numbers[string(g.key)], g.Labels = number, append(g.Labels, set)
	}
	return number
}

// Group returns the distinct projections of the streams' labels, and each stream's among
// them. It projects each layer by itself, and joins them only for a combination that it has not met.
func (s *streams) Group(by Projection) (*Groups, []int32) {
	var (
		groups    Groups
		flat      = flattener{Projection: by}
		groupOf   = make([]int32, len(s.all))
		layers    = map[string]uint64{}
		key, part []byte
		faces     = make([]uint64, s.faces)
		known     = map[[3]uint64]int32{}
		memos     [2][2]index.Memo[uint64]
	)
	number := func() uint64 {
		n, found := layers[string(key)]
		if !found {
			n = uint64(len(layers) + 1)
			layers[string(key)] = n
		}
		return n
	}
	var naming index.Naming
	project := func(set *index.Set) uint64 {
		part = by.Key(part, set.Labels[naming])
		if key = append(key[:0], part...); naming == index.Translated {
			part = by.Key(part, set.Target)
			key = append(append(key, 0), part...)
		}
		return number()
	}
	var member *index.Member
	var stored *index.Series
	var now, before [3]uint64
	for i, one := range s.all {
		if one.Series != stored {
			if stored = one.Series; one.Member != member {
				member, naming = one.Member, one.Metric.Naming
				now[0] = memos[naming][0].Get(one.Resource, project)
			}
			now[1] = memos[naming][1].Get(one.Own, project)
		}
		if faces[one.number] == 0 {
			key = flat.labels(stream{blank, one.face}).Bytes(key)
			faces[one.number] = number()
		}
		if now[2] = faces[one.number]; now == before {
			groupOf[i] = groupOf[i-1]
			continue
		}
		g, found := known[now]
		if before = now; !found {
			g = groups.Add(flat.labels(one))
			known[now] = g
		}
		groupOf[i] = g
	}
	return &groups, groupOf
}

// blank is a series with no attributes.
var blank = &index.Series{Member: &index.Member{Metric: index.TargetInfo, Resource: index.NoAttributes}, Own: index.NoAttributes}
