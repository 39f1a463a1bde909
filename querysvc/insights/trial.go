package insights

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// maxTriedSeriesHours is about the most that one preview reads, but each metric may have leastTried series.
	maxTriedSeriesHours = 400_000
	leastTried          = 500
	// batchSeriesHours is how much is in memory at once.
	batchSeriesHours = 8 << 10
	outputBytes      = 96
	maxSamples       = 3
)

// trial is some rules on their way through one metric.
type trial struct {
	*Survey
	*roster
	scan    plan.Scan
	metric  *Metric
	inputs  []input
	dropped map[string]bool

	// The inputs are one in inputScale of all.
	inputScale     int64
	series, points int64
	outputs        map[uint64]*output
}

// input is a series that a rule takes.
type input struct {
	member
	rule   *aggregation.Rule
	output uint64
	// inputWeight is for how many of its output's inputs it stands.
	inputWeight int64
}

type output struct {
	first  input
	inputs int64
	// intervals has a bit for each one with any point.
	intervals []uint64
	points    int64
}

func newTrial(s *Survey, scan plan.Scan, m *Metric, r *roster, rules []*aggregation.Rule) *trial {
	t := &trial{Survey: s, roster: r, scan: scan, metric: m, dropped: map[string]bool{}, inputScale: 1, outputs: map[uint64]*output{}}
	type reduction struct {
		rule *aggregation.Rule
		set  uint32
	}
	reduced := [layers]map[reduction]uint64{{}, {}}
	for _, one := range r.members[m.id] {
		in := input{member: one, rule: r.ruleOf(one, rules), inputWeight: 1}
		if in.rule == nil {
			continue
		}
		for layer := range layers {
			hash, known := reduced[layer][reduction{in.rule, one[layer]}]
			if !known {
				hash = t.reduce(in.rule, layer, r.setOf(one, layer))
				reduced[layer][reduction{in.rule, one[layer]}] = hash
			}
			in.output += hash
		}
		// A point is stored for each interval, so outputs that differ only in that are counted apart.
		in.output += uint64(in.rule.Millis())
		t.inputs = append(t.inputs, in)
	}
	return t
}

func (t *trial) reduce(rule *aggregation.Rule, layer int, set labels.Labels) (hash uint64) {
	set.Range(func(l labels.Label) {
		if rule.Drops(l.Name) {
			t.dropped[l.Name] = true
		} else {
			hash += hashOf(layer, l)
		}
	})
	return hash
}

// thin leaves about some number of inputs. Of a large output it leaves some, which is enough to meet it.
// Of the small outputs, which that would miss, it leaves some whole.
func (t *trial) thin(most int64) {
	const leastMet = 8
	if t.inputScale = max((int64(len(t.inputs))+most-1)/most, 1); t.inputScale == 1 {
		return
	}
	sizes := map[uint64]int64{}
	for _, in := range t.inputs {
		sizes[in.output]++
	}
	kept := t.inputs[:0]
	for _, in := range t.inputs {
		lot := in.output
		if id := t.seriesID(t.metric, in.member); sizes[in.output] >= leastMet*t.inputScale {
			lot, in.inputWeight = id.Resource.Low+id.Attributes.Low, t.inputScale
		}
		// The hashes are sums, whose low bits would follow those of a few sets.
		if lot*0x9E3779B97F4A7C15>>32%uint64(t.inputScale) == 0 {
			kept = append(kept, in)
		}
	}
	t.inputs = kept
}

// read counts the inputs' points, wherever those lie.
func (t *trial) read(ctx context.Context) error {
	if len(t.inputs) == 0 {
		return nil
	}
	reading, err := t.Begin(ctx, archive.Read{Scan: t.scan}, len(t.inputs))
	if err != nil {
		return err
	}
	var (
		batch = series.NewBatch()
		held  int64
		times []schema.UnixMilli
	)
	defer batch.Release()
	defer func() { t.Turn.TryMemory(-held) }()
	hold := func(bytes int64) error {
		err := t.Turn.Memory(max(bytes-held, 0))
		if err == nil {
			held = max(held, bytes)
		}
		return err
	}
	for some := range slices.Chunk(t.inputs, max(batchSeriesHours/reading.Cost(), 1)) {
		wanted := make([]series.Stored, len(some))
		for place, in := range some {
			wanted[place] = series.Stored{SeriesID: t.seriesID(t.metric, in.member), Type: t.metric.kind, Place: place}
		}
		batch.Reset()
		if err := reading.Load(ctx, t.ClickHouse, wanted, batch, hold); err != nil {
			return err
		}
		batch.Sort(len(some))
		for place, in := range some {
			times = appendTimes(times[:0], batch, place)
			if err := t.count(in, times); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendTimes has each millisecond once, as a point may be stored twice.
func appendTimes(dst []schema.UnixMilli, batch *series.Batch, place int) []schema.UnixMilli {
	runs, apart := batch.Of(place)
	for i := range runs {
		if runs[i].Flags&schema.Stale == 0 {
			dst = runs[i].AppendTimes(dst)
		}
	}
	if !apart {
		slices.Sort(dst)
	}
	return slices.Compact(dst)
}

func (t *trial) count(in input, times []schema.UnixMilli) error {
	if len(times) == 0 {
		return nil
	}
	// The first interval has the times after this.
	before, length := in.rule.End(t.scan.From)-in.rule.Millis(), in.rule.Millis()
	out := t.outputs[in.output]
	if out == nil {
		out = &output{first: in, intervals: make([]uint64, (t.scan.To-before)/length/64+1)}
		if err := t.Turn.Memory(int64(outputBytes + 8*len(out.intervals))); err != nil {
			return err
		}
		t.outputs[in.output] = out
	}
	t.series, t.points, out.inputs = t.series+1, t.points+int64(len(times)), out.inputs+1
	for _, at := range times {
		interval := (at - before - 1) / length
		if word, bit := &out.intervals[interval/64], uint64(1)<<(interval%64); *word&bit == 0 {
			*word, out.points = *word|bit, out.points+1
		}
	}
	return nil
}

func (t *trial) result(used labelUses) *Previewed {
	m := t.metric
	p := &Previewed{
		Name: m.Name, PrometheusName: m.PrometheusName, Type: m.Type, Effect: Effect{Series: t.series * t.inputScale, Points: t.points * t.inputScale},
		Estimated: t.inputScale > 1, Dropped: append([]string{}, slices.Sorted(maps.Keys(t.dropped))...), UsedLabels: []UsedLabel{},
	}
	for _, key := range p.Dropped {
		if at := used.of(key); !at.IsZero() {
			p.UsedLabels = append(p.UsedLabels, UsedLabel{key, at})
		}
	}
	outputs := slices.SortedFunc(maps.Values(t.outputs), func(a, b *output) int {
		return cmp.Or(cmp.Compare(b.inputs*b.first.inputWeight, a.inputs*a.first.inputWeight), cmp.Compare(a.first.output, b.first.output))
	})
	for _, out := range outputs {
		weight := t.inputScale / out.first.inputWeight
		p.Outputs, p.PointsAfter = p.Outputs+weight, p.PointsAfter+weight*out.points*storedPerOutput(m)
	}
	p.SeriesAfter = p.Outputs * storedPerOutput(m)
	for _, out := range outputs[:min(len(outputs), maxSamples)] {
		sample := Output{Attributes: map[string]string{}, Inputs: out.inputs * out.first.inputWeight}
		for layer := range layers {
			t.setOf(out.first.member, layer).Range(func(l labels.Label) {
				if !out.first.rule.Drops(l.Name) {
					sample.Attributes[l.Name] = l.Value
				}
			})
		}
		p.Samples = append(p.Samples, sample)
	}
	return p
}
