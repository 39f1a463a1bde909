package entry

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

var (
	project = schema.Project{Tenant: "acme", Name: "shop"}
	sets    = []schema.Set{{}, schema.Set("\x01k\x01v")}
	metrics = []schema.Descriptor{
		schema.AppendDescriptor(nil, schema.Counter, []byte("c"), nil, nil, nil),
		schema.AppendDescriptor(nil, schema.Histogram, []byte("h"), []byte("s"), nil, nil),
	}
)

// setCount makes some numbers longer than a byte.
const setCount = 200

func build(b *Builder, dst []byte, records []Record) ([]byte, Header) {
	b.Reset(project, 7)
	for i := range sets {
		b.AddSet(sets[i].ID(), sets[i])
		b.AddMetric(metrics[i])
	}
	for i := range records {
		for len(b.setIDs) <= int(records[i].Attributes) {
			b.AddSet(schema.SetID{}, nil)
		}
		b.Add(&records[i])
	}
	return b.Finish(dst)
}

func randomRecord(random *rand.Rand) Record {
	integer := func() int64 {
		return [...]int64{0, 1, math.MinInt64, math.MaxInt64, int64(random.Uint64()) >> random.IntN(64)}[random.IntN(5)]
	}
	float := func() float64 { return math.Float64frombits(uint64(integer())) }
	r := Record{
		Resource: random.Uint32N(2), Metric: random.Uint32N(2), Attributes: random.Uint32N(setCount),
		Point: schema.Point{Time: schema.UnixNano(integer()), Start: schema.UnixNano(integer()), Flags: schema.Flags(random.Uint32()), Value: integer()},
	}
	for range random.IntN(3) {
		r.Exemplars = append(r.Exemplars, schema.Exemplar{
			Time: schema.UnixNano(integer()), Flags: r.Flags & schema.Float, Value: integer(),
			TraceID: [16]byte{15: byte(integer())}, SpanID: [8]byte{byte(integer())}, Attributes: sets[random.IntN(2)],
		})
	}
	d := &r.Distribution
	for flag, f := range [...]*float64{&d.Sum, &d.Min, &d.Max} {
		if r.Flags&(schema.HasSum<<flag) != 0 {
			*f = float()
		}
	}
	for range random.IntN(3) {
		d.Bounds, d.Buckets, d.Quantiles = append(d.Bounds, float()), append(d.Buckets, integer()), append(d.Quantiles, float())
	}
	d.Scale = int32(integer())
	d.Negative = schema.Span{Offset: int32(integer()), Width: random.Int32()}
	d.Positive = schema.Span{Offset: int32(integer()), Width: random.Int32()}
	return r
}

// printed tells 0 from -0, equates NaNs, and leaves out what the metric's type does not have.
func printed(r Record) string {
	if !metrics[r.Metric].Type().IsDistribution() {
		r.Distribution = schema.Distribution{}
	}
	return fmt.Sprintf("%+v", r)
}

func TestRoundTrip(t *testing.T) {
	var (
		b Builder
		r Reader
	)
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		records := make([]Record, random.IntN(20))
		want := Header{Project: project, Generation: 7, Points: int64(len(records)), Earliest: math.MaxInt64, Latest: math.MinInt64}
		for i := range records {
			records[i] = randomRecord(random)
			want.Earliest, want.Latest = min(want.Earliest, records[i].Time), max(want.Latest, records[i].Time)
			for _, exemplar := range records[i].Exemplars {
				want.Latest = max(want.Latest, exemplar.Time)
			}
		}
		out, header := build(&b, []byte("kept"), records)
		require.Equal(t, want, header)
		require.Equal(t, "kept", string(out[:4]))
		require.NoError(t, r.Open(out[4:]))
		require.Equal(t, want, r.Header)
		require.Equal(t, []NamedSet{{sets[0].ID(), sets[0]}, {sets[1].ID(), sets[1]}}, r.Sets[:2])
		require.Equal(t, metrics, r.Metrics)
		for _, record := range records {
			require.True(t, r.Next())
			require.Equal(t, printed(record), printed(r.Record), "seed %d", seed)
		}
		require.False(t, r.Next())
		parsed, err := ParseHeader(want.Append(nil))
		require.NoError(t, err)
		require.Equal(t, want, parsed)
	}
}

func sample() []byte {
	out, _ := build(&Builder{}, nil, []Record{
		{Attributes: 1, Point: schema.Point{Time: 2000, Start: 1000, Flags: schema.Delta, Value: 5}},
		{
			Resource: 1, Metric: 1, Point: schema.Point{Time: 3000, Flags: schema.HasSum, Value: 3},
			Distribution: schema.Distribution{Sum: 2.5, Bounds: []float64{1}, Buckets: []int64{1, 2}},
			Exemplars:    []schema.Exemplar{{Time: 2500, Value: 1, TraceID: [16]byte{1}, SpanID: [8]byte{2}, Attributes: sets[1]}},
		},
	})
	return out
}

// A buffer outlives an upgrade, so an entry that this version wrote must always read the same.
func TestAStoredEntryStillOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/version1.entry")
	require.NoError(t, err)
	var got, want Reader
	require.NoError(t, got.Open(stored))
	require.NoError(t, want.Open(sample()))
	require.Equal(t, []any{want.Header, want.Sets, want.Metrics}, []any{got.Header, got.Sets, got.Metrics})
	require.Equal(t, want.cursor.data[want.cursor.at:], got.cursor.data[got.cursor.at:])
}

func TestCorruptionIsFound(t *testing.T) {
	var r Reader
	good := sample()
	for i := range good {
		require.ErrorIs(t, r.Open(good[:i]), ErrCorrupt)
		for bit := range 8 {
			bad := bytes.Clone(good)
			bad[i] ^= 1 << bit
			require.ErrorIs(t, r.Open(bad), ErrCorrupt)
		}
	}
	require.ErrorIs(t, r.Open(append(good, 0)), ErrCorrupt)
	require.ErrorIs(t, r.Open(make([]byte, len(good))), ErrCorrupt)
}

func TestNewerVersionIsRefused(t *testing.T) {
	newer := sample()
	newer[ChecksumLength]++
	Seal(newer)
	require.ErrorIs(t, new(Reader).Open(newer), ErrNewer)
	_, err := ParseHeader(newer[ChecksumLength:])
	require.ErrorIs(t, err, ErrNewer)
}

func TestFilterKeepsTheOtherSeriesAsTheyWere(t *testing.T) {
	var (
		b Builder
		r Reader
	)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		records := make([]Record, 1+random.IntN(20))
		for i := range records {
			records[i] = randomRecord(random)
			records[i].Attributes %= 2
		}
		whole, _ := build(&b, nil, records)
		unwanted, visited := b.Keys()[0], 0
		out, header, dropped, err := Filter(nil, whole, map[SeriesKey]struct{}{unwanted: {}}, func(key SeriesKey, s Series) {
			require.Equal(t, Series{metrics[records[0].Metric], sets[records[0].Resource], sets[records[0].Attributes]}, s)
			require.Equal(t, unwanted, key)
			visited++
		})
		require.NoError(t, err)
		require.EqualValues(t, visited, dropped.Numbers+dropped.Distributions)
		require.EqualValues(t, len(records)-visited, header.Points)
		require.NoError(t, r.Open(out))
		used := map[uint32]bool{}
		for _, want := range records {
			if first := records[0]; want.Resource == first.Resource && want.Metric == first.Metric && want.Attributes == first.Attributes {
				continue
			}
			require.True(t, r.Next())
			got := r.Record
			require.Equal(t, Series{metrics[want.Metric], sets[want.Resource], sets[want.Attributes]},
				Series{r.Metrics[got.Metric], r.Sets[got.Resource].Set, r.Sets[got.Attributes].Set})
			got.Resource, got.Metric, got.Attributes, used[want.Metric] = want.Resource, want.Metric, want.Attributes, true
			require.Equal(t, printed(want), printed(got), "seed %d", seed)
		}
		require.False(t, r.Next())
		require.Len(t, r.Metrics, len(used))
	}
}
