package execute

import (
	"context"
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/archive"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/plan"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// lookBack finds the history of the open chains, and folds again the groups whose answer it changes.
func (e *execution) lookBack(ctx context.Context, open openChains) error {
	var resources []schema.SetID
	for _, chains := range open {
		for _, chain := range chains {
			resources = append(resources, chain.Series.Resource)
		}
	}
	earliest, err := archive.Earliest(ctx, e.describing(), e.History(false), resources)
	if err != nil {
		return err
	}
	changed := map[uint32]bool{}
	for _, chains := range open {
		for _, chain := range chains {
			known := *chain.Series
			if first, found := earliest[known.Resource]; found {
				known.Earliest = first
			}
			if chain.Start >= e.WholeFrom(&known) && chain.Start < e.WholeFrom(chain.Series) {
				changed[known.Group] = true
			}
		}
	}
	for _, s := range e.series {
		if first, found := earliest[s.Resource]; found {
			s.Earliest = first
		}
	}
	var earlier []plan.Earlier
	for shape, chains := range open {
		chains = slices.DeleteFunc(chains, func(c plan.Chain) bool { return !e.MayHavePredecessor(c.Series) })
		if earlier, err = e.appendPredecessors(ctx, earlier, shape, chains); err != nil {
			return err
		}
	}
	if err := e.addEarlierTraits(ctx, earlier); err != nil {
		return err
	}
	for _, found := range earlier {
		changed[found.Series.Group] = true
	}
	for number := range changed {
		e.clear(e.groups[number])
	}
	again := slices.DeleteFunc(slices.Clone(e.series), func(s *plan.Series) bool { return !changed[s.Group] })
	_, err = e.fold(ctx, again, earlier)
	return err
}

func (e *execution) appendPredecessors(ctx context.Context, dst []plan.Earlier, shape plan.Shape, chains []plan.Chain) ([]plan.Earlier, error) {
	if len(chains) == 0 {
		return dst, nil
	} else if e.Project.Side().IsStaged() {
		return e.appendRawPredecessors(ctx, dst, chains)
	}
	var place proto.ColUInt32
	var hour proto.ColInt32
	err := storage.EachRow(ctx, e.db, e.Predecessors(shape, chains), func(i int) error {
		dst = append(dst, plan.Earlier{Series: chains[place[i]].Series, Hour: schema.Hour(hour[i])})
		return nil
	}, &place, &hour)
	return dst, err
}

// addEarlierTraits is for a predecessor that is another kind of number than the points after it.
func (e *execution) addEarlierTraits(ctx context.Context, earlier []plan.Earlier) error {
	statement, needed := e.EarlierTraits(earlier)
	if !needed {
		return nil
	}
	var place proto.ColUInt32
	var traits proto.ColUInt8
	return storage.EachRow(ctx, e.db, statement, func(i int) error {
		e.addTraits(earlier[place[i]].Series, schema.Traits(traits[i]))
		return nil
	}, &place, &traits)
}
