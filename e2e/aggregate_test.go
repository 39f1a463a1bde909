package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// counted is a point of a pod's counter, and of its histogram's count.
type counted struct {
	service, pod string
	start, at    time.Time
	total        int64
}

// churningPods returns the rounds of some pods' points, and what each service has counted in each minute.
func churningPods(random *rand.Rand, from time.Time, rounds int) (all [][]counted, truth map[string]map[float64]float64) {
	const slots, every = 12, 15 * time.Second
	pods, truth := make([]counted, slots), map[string]map[float64]float64{}
	for round := range rounds {
		var points []counted
		for slot := range pods {
			p, gain := &pods[slot], random.Int64N(9)
			p.at = from.Add(time.Duration(round)*every + time.Duration(slot)*time.Second)
			switch fate := random.IntN(30); {
			case round == 0 || fate == 0:
				*p = counted{service: fmt.Sprint("service-", slot%3), pod: fmt.Sprint("pod-", slot, "-", round), start: p.at.Add(-time.Second), at: p.at}
			case fate == 1:
				p.start, p.total = p.at.Add(-time.Second), 0
			case fate == 2 && p.total > gain:
				p.total = 0
			}
			if p.total += gain; truth[p.service] == nil {
				truth[p.service] = map[float64]float64{}
			}
			truth[p.service][float64(p.at.Add(time.Minute-time.Millisecond).Truncate(time.Minute).Unix())] += float64(gain)
			points = append(points, *p)
		}
		all = append(all, points)
	}
	return all, truth
}

func requestOf(t *testing.T, points []counted) []byte {
	t.Helper()
	metrics := pmetric.NewMetrics()
	for _, p := range points {
		resource := metrics.ResourceMetrics().AppendEmpty()
		require.NoError(t, resource.Resource().Attributes().FromRaw(map[string]any{"service.name": p.service, "k8s.pod.name": p.pod}))
		list := resource.ScopeMetrics().AppendEmpty().Metrics()
		start, at := pcommon.NewTimestampFromTime(p.start), pcommon.NewTimestampFromTime(p.at)

		requests := list.AppendEmpty()
		requests.SetName("requests")
		requests.SetEmptySum().SetIsMonotonic(true)
		requests.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		number := requests.Sum().DataPoints().AppendEmpty()
		number.SetStartTimestamp(start)
		number.SetTimestamp(at)
		number.SetIntValue(p.total)

		latency := list.AppendEmpty()
		latency.SetName("latency")
		latency.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		histogram := latency.Histogram().DataPoints().AppendEmpty()
		histogram.SetStartTimestamp(start)
		histogram.SetTimestamp(at)
		histogram.SetCount(uint64(p.total))
		histogram.ExplicitBounds().FromRaw([]float64{1})
		histogram.BucketCounts().FromRaw([]uint64{uint64(p.total / 2), uint64(p.total - p.total/2)})
	}
	request, err := new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)
	require.NoError(t, err)
	return request
}

// increases returns those of each service and minute, and where they came from.
func (s *server) increases(t *testing.T, from, to time.Time, filters ...object) (byService map[string]map[float64]float64, source string) {
	t.Helper()
	query := selection("increase", filters...)
	query["groupBy"] = object{"attribute": []string{"service.name"}, "function": "sum"}
	body, err := json.Marshal(object{"queries": object{"A": query}, "start": from.Unix() - 1, "end": to.Unix(), "step": 60})
	require.NoError(t, err)
	var answer []byte
	waitFor(t, "an answer", func() bool {
		answer, err = call(http.MethodPost, s.http+"/query/shop/web/metrics", body)
		return !retryable(err)
	})
	require.NoError(t, err)
	var reply struct {
		Results []result
		Stats   struct{ Source string }
	}
	require.NoError(t, json.Unmarshal(answer, &reply))
	byService = map[string]map[float64]float64{}
	for _, r := range reply.Results {
		byService[r.Attributes["service.name"]] = map[float64]float64{}
		for _, p := range r.Points {
			byService[r.Attributes["service.name"]][p[0]] = p[1]
		}
	}
	return byService, reply.Stats.Source
}

func TestAggregatesSurviveKills(t *testing.T) {
	t.Parallel()
	const rounds, wantKills = 160, 8
	seed := max(*killSeed, 1)
	random := rand.New(rand.NewPCG(seed, 6))
	from := time.Now().Truncate(time.Minute).Add(-50 * time.Minute)
	all, truth := churningPods(random, from, rounds)
	flags := []string{"--config", writeYAML(t, "projects: {shop/web: {aggregations: [{metrics: [requests, latency], drop: [k8s.pod.name], interval: 1m}]}}\n")}
	s := serve(t, t.TempDir(), flags...)
	deliver := func(request []byte) {
		waitFor(t, "a write to be acknowledged", func() bool {
			err := s.export("shop/web", request)
			require.True(t, err == nil || retryable(err), "%v", err)
			return err == nil
		})
	}
	var (
		late []counted
		sent [][]byte
	)
	for round, points := range all {
		points = slices.DeleteFunc(points, func(p counted) bool {
			isLate := random.IntN(25) == 0
			if isLate {
				late = append(late, p)
			}
			return isLate
		})
		if random.IntN(12) == 0 {
			points, late = append(points, late...), nil
		}
		request := requestOf(t, points)
		if sent = append(sent, request); round%(rounds/wantKills) == rounds/wantKills/2 {
			// The kill falls among a write, the finishing of aggregates, and an export to the lake.
			dying := s
			go func() { _ = dying.export("shop/web", request) }()
			go func() { _, _ = call(http.MethodPost, dying.http+"/-/lake", nil) }()
			pause(random, 300*time.Millisecond)
			s.signal(t, syscall.SIGKILL)
			require.Equal(t, -1, s.exitCode(t))
			s = serve(t, s.dataDir, flags...)
		}
		deliver(request)
		switch random.IntN(16) {
		case 0, 1:
			deliver(sent[random.IntN(len(sent))])
		case 2:
			s.increases(t, from, time.Now(), filter("__name__", "eq", "requests"))
		}
	}
	deliver(requestOf(t, late))
	for _, name := range []string{"requests", "latency"} {
		aggregate, source := s.increases(t, from, time.Now(), filter("__name__", "eq", name))
		require.NotEqual(t, "lake", source)
		require.Equal(t, truth, aggregate, "the aggregate of %s, seed %d", name, seed)
		raw, source := s.increases(t, from, time.Now(), filter("__name__", "eq", name), filter("k8s.pod.name", "re", ".+"))
		require.Equal(t, "lake", source)
		require.Equal(t, truth, raw, "the raw points of %s, seed %d", name, seed)
	}
	s.stop(t)
}
