package promstore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// SelectWhole applies selectors to stored series, as a delete needs them. It returns the metrics that they
// name among some, and a test that fails for a series of which they take some of PromQL's series but not all.
func SelectWhole(selectors []string, among []*index.Metric) (metrics []*index.Metric, takes func(*index.Series) (bool, error), err error) {
	parsed, err := parser.NewParser(parser.Options{}).ParseMetricSelectors(selectors)
	if err != nil {
		return nil, nil, err
	}
	// wanted has, for each metric, the parts that each selector names and its other matchers.
	type want struct {
		part     part
		matchers []*labels.Matcher
	}
	wanted := map[schema.MetricID][]want{}
	for _, matchers := range parsed {
		sel := newSelector(matchers)
		others := slices.DeleteFunc(slices.Clone(matchers), func(m *labels.Matcher) bool { return slices.Contains(sel.name, m) })
		families := sel.wholeAmong(among)
		if len(families) == 0 && sel.namesExactly(index.TargetInfo.Name) {
			return nil, nil, errors.New("target_info shows the resources that have points, and goes with the last of those: select them by their labels alone")
		}
		for id, all := range families {
			for _, f := range all {
				wanted[id] = append(wanted[id], want{f.part, others})
			}
		}
	}
	metrics = slices.DeleteFunc(slices.Clone(among), func(m *index.Metric) bool { return wanted[m.ID] == nil })
	return metrics, func(s *index.Series) (bool, error) {
		var whole [parts]bool
		touched := false
		for _, w := range wanted[s.Metric.ID] {
			isOnBound := func(m *labels.Matcher) bool { return m.Name == boundLabelOf[w.part] }
			if (stream{s, &face{}}).passes(slices.DeleteFunc(slices.Clone(w.matchers), isOnBound)) {
				touched, whole[w.part] = true, whole[w.part] || !slices.ContainsFunc(w.matchers, isOnBound)
			}
		}
		if touched && slices.ContainsFunc(partsOf[s.Metric.Type], func(p part) bool { return !whole[p] }) {
			return false, fmt.Errorf("this selects only a part of %.200[1]q, whose buckets or quantiles, count and sum are stored as one: "+
				"select it by that name, with no suffix and no matcher on le or quantile", s.Metric.PrometheusName)
		}
		return touched, nil
	}, nil
}

func (s *selector) namesExactly(name string) bool {
	return slices.ContainsFunc(s.name, func(m *labels.Matcher) bool { return m.Type == labels.MatchEqual && m.Value == name })
}

// wholeAmong is among, but the very name of a histogram or a summary stands for all its families.
func (s *selector) wholeAmong(metrics []*index.Metric) map[schema.MetricID][]family {
	families := s.among(metrics).families
	namesOthers := len(families) > 0
	for _, m := range metrics {
		isNamed := s.namesExactly(m.PrometheusName) && s.accepts(m.PrometheusName, "") || s.namesExactly(m.Name) && s.accepts(m.PrometheusName, m.Name)
		if hasShape(m) && isNamed && (!namesOthers || families[m.ID] != nil) {
			families[m.ID] = nil
			for _, p := range partsOf[m.Type] {
				families[m.ID] = append(families[m.ID], family{part: p})
			}
		}
	}
	return families
}
