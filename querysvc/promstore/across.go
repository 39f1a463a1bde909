package promstore

import (
	"context"
	"hash/fnv"
	"slices"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Across makes the store show some projects in place of its own, with gatekeeper.ProjectLabel on every series.
func (s *Store) Across(projects []schema.Project) {
	s.members = make([]Store, len(projects))
	for i, project := range projects {
		s.members[i] = Store{Source: s.Source, Project: project, Sets: s.Sets}
	}
}

// across is the tier that joins those of several projects. A series that it selects stands
// for one of theirs, which is its Stored. The Stored of its member is that project's Range.
type across []*Range

func (s *Store) across(from, to int64, metrics []string) across {
	all := make(across, len(s.members))
	for i := range s.members {
		s.members[i].Hot = s.Hot
		all[i] = s.members[i].between(from, to, metrics...)
	}
	return all
}

func isOnProject(m *labels.Matcher) bool { return m.Name == gatekeeper.ProjectLabel }

// only leaves out the projects that matchers rule out, and returns the matchers on other labels.
func (a across) only(matchers []*labels.Matcher) (across, []*labels.Matcher) {
	return slices.DeleteFunc(slices.Clone(a), func(r *Range) bool { return rulesOut(matchers, r.Project) }), slices.DeleteFunc(slices.Clone(matchers), isOnProject)
}

func rulesOut(matchers []*labels.Matcher, project schema.Project) bool {
	return slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return isOnProject(m) && !m.Matches(project.Owner().String()) })
}

// IsAcross reports whether the store shows several projects.
func (s *Store) IsAcross() bool { return s.members != nil }

// tierFor returns where to look for a selector's series, and the matchers on attributes that are left to it.
func (r *Range) tierFor(sel *selector) (tier, []*labels.Matcher) {
	if all, is := r.tier.(across); is {
		return all.only(sel.attributes)
	}
	return r.tier, sel.attributes
}

// Metrics comes first in any read, so it is what finds a project that is not whole.
func (a across) Metrics(ctx context.Context, names []string) (all []*index.Metric, err error) {
	for _, r := range a {
		if err := r.checkWhole(); err != nil {
			return nil, err
		}
		found, err := r.metricsOf(ctx, r.tier, names)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return eachMetricOnce(all), nil
}

func (a across) HasDeltas(ctx context.Context, metrics []*index.Metric) (has bool, err error) {
	for i := 0; i < len(a) && !has && err == nil; i++ {
		has, err = a[i].tier.HasDeltas(ctx, metrics)
	}
	return has, err
}

func (a across) Select(ctx context.Context, sel index.Selector) (all index.Selection, err error) {
	for _, r := range a {
		found, err := r.tier.Select(ctx, sel)
		if err == nil {
			err = r.store.Turn.Memory(int64(len(found.Series)) * standInBytes)
		}
		if err != nil {
			return index.Selection{}, err
		}
		all.Ambiguous = append(all.Ambiguous, found.Ambiguous...)
		if err := r.addStandIns(&all, found.Series); err != nil {
			return index.Selection{}, err
		}
	}
	return all, nil
}

// addStandIns adds series that differ from some of the range's only in the project's label.
func (r *Range) addStandIns(to *index.Selection, originals []*index.Series) error {
	name, salt := r.Project.Owner().String(), fnv.New64a()
	_, _ = salt.Write([]byte(name))
	resources, bytes := map[*index.Set]*index.Set{}, 0
	var own index.Memo[*index.Set]
	stripped := func(set *index.Set) *index.Set {
		if set.Has(gatekeeper.ProjectLabel) {
			return set.With(gatekeeper.ProjectLabel, "")
		}
		return set
	}
	standIns := make([]index.Series, len(originals))
	var member *index.Member
	for i, s := range originals {
		hidesLabel := false
		if i == 0 || s.Member != originals[i-1].Member {
			if resources[s.Resource] == nil {
				labelled := s.Resource.With(gatekeeper.ProjectLabel, name)
				labelled.ID.Low ^= salt.Sum64() // Ties are settled by ids, which two projects may share.
				resources[s.Resource], bytes = labelled, bytes+labelled.Bytes()
			}
			member = &index.Member{Metric: s.Metric, Resource: resources[s.Resource], Stored: r}
			hidesLabel = s.Resource.Has(gatekeeper.ProjectLabel)
		}
		standIns[i] = index.Series{Member: member, Own: own.Get(s.Own, stripped), Stored: s}
		if (hidesLabel || standIns[i].Own != s.Own) && !slices.Contains(to.Ambiguous, s.Metric) {
			to.Ambiguous = append(to.Ambiguous, s.Metric)
		}
		to.Series = append(to.Series, &standIns[i])
	}
	return r.store.Turn.Memory(int64(bytes))
}

func (across) IsPresent(s *index.Series) bool {
	return s.Member.Stored.(*Range).tier.IsPresent(s.Stored.(*index.Series))
}

// byProject visits the tier of each project that has any of some series, with its own in their places and nil for the rest.
func byProject(all []*index.Series, visit func(of *Range, originals []*index.Series) error) error {
	var visited []*Range
	originals := make([]*index.Series, len(all))
	for first, s := range all {
		if s == nil || slices.Contains(visited, s.Member.Stored.(*Range)) {
			continue
		}
		r := s.Member.Stored.(*Range)
		clear(originals)
		for place := first; place < len(all); place++ {
			if other := all[place]; other != nil && other.Member.Stored == r {
				originals[place] = other.Stored.(*index.Series)
			}
		}
		if err := visit(r, originals); err != nil {
			return err
		}
		visited = slices.Insert(visited, 0, r)
	}
	return nil
}

func (across) Shapes(ctx context.Context, all []*index.Series, shapes []series.Shape) error {
	// A selection has each project's series together, so each stretch is worth its own call.
	for first, end := 0, 0; first < len(all); first = end {
		var project any
		for ; end < len(all) && (all[end] == nil || project == nil || all[end].Member.Stored == project); end++ {
			if all[end] != nil {
				project = all[end].Member.Stored
			}
		}
		err := byProject(all[first:end], func(of *Range, originals []*index.Series) error {
			return of.tier.Shapes(ctx, originals, shapes[first:end])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sources has each project's.
type sources map[*Range]source

// prepare suits ClickHouse if any project is read from there.
func (a across) prepare(ctx context.Context, purpose archive.Read, series int) (prepared, error) {
	each := sources{}
	all, isCold := prepared{each, 1, 1}, false
	for _, r := range a {
		one, err := prepare(ctx, r.tier, purpose, series)
		if err != nil {
			return prepared{}, err
		}
		if each[r] = one.source; !isCold {
			all.size, all.atOnce, isCold = one.size, one.atOnce, r.inMemory() == nil
		}
	}
	return all, nil
}

func (s sources) Load(ctx context.Context, all []*index.Series, into *series.Batch) error {
	return byProject(all, func(r *Range, originals []*index.Series) error { return s[r].Load(ctx, originals, into) })
}

// each visits the projects that matchers accept, with the matchers on other labels.
func (a across) each(matchers []*labels.Matcher, visit func(r *Range, others []*labels.Matcher) error) error {
	accepted, others := a.only(matchers)
	for _, r := range accepted {
		if err := r.checkWhole(); err != nil {
			return err
		}
		if err := visit(r, others); err != nil {
			return err
		}
	}
	return nil
}

// labelNames asks each project by itself, which is quicker where its index has the answer.
func (a across) labelNames(ctx context.Context, matchers []*labels.Matcher) (all []string, err error) {
	err = a.each(matchers, func(r *Range, others []*labels.Matcher) error {
		names, _, err := r.LabelNames(ctx, nil, others...)
		if len(names) > 0 {
			all = append(append(all, names...), gatekeeper.ProjectLabel)
		}
		return err
	})
	return sortedOnce(all), err
}

func (a across) labelValues(ctx context.Context, name string, matchers []*labels.Matcher) (all []string, err error) {
	err = a.each(matchers, func(r *Range, others []*labels.Matcher) error {
		if name != gatekeeper.ProjectLabel {
			values, _, err := r.LabelValues(ctx, name, nil, others...)
			all = append(all, values...)
			return err
		}
		names, _, err := r.LabelNames(ctx, nil, others...)
		if len(names) > 0 {
			all = append(all, r.Project.Owner().String())
		}
		return err
	})
	return sortedOnce(all), err
}

func (a across) exemplars(ctx context.Context, selectors [][]*labels.Matcher) ([]exemplar.QueryResult, error) {
	found := exemplarSet{series: map[string]*exemplar.QueryResult{}}
	for _, matchers := range selectors {
		err := a.each(matchers, func(r *Range, others []*labels.Matcher) error {
			results, err := r.exemplarsOfPart(ctx, [][]*labels.Matcher{others})
			for _, result := range results {
				found.add(labels.NewBuilder(result.SeriesLabels).Set(gatekeeper.ProjectLabel, r.Project.Owner().String()).Labels(), result.Exemplars)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found.sorted(), nil
}
