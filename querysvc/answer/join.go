package answer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/execute"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/search"
)

// ErrAmbiguous marks a formula whose operands can be joined in more than one way.
var ErrAmbiguous = errors.New("the formula is ambiguous")

// row is one result of a formula, with that of each operand or nil.
type row struct {
	attributes []execute.Attribute
	operands   []*execute.Result
	// apart marks an operand that lacks a result because none with its keys could join. That says nothing of its events.
	apart []bool
}

// lookup finds the results of one operand by their attributes.
type lookup struct {
	Results
	// shapes are the sets of keys that they have, each sorted, and the largest first.
	shapes [][]string
	byKey  map[string]*execute.Result
}

// groupKeys returns those of a query's groupBy. A formula has those of its operands, if they all have the same.
func groupKeys(q *search.Query, done map[string]Results) []string {
	switch {
	case q.GroupBy != nil:
		return append([]string{}, slices.Sorted(slices.Values(q.GroupBy.Keys))...)
	case q.Formula == nil:
		return nil
	}
	keys := done[q.Formula.Operands[0]].groupKeys
	for _, name := range q.Formula.Operands {
		if own := done[name].groupKeys; own == nil || !slices.Equal(own, keys) {
			return nil
		}
	}
	return keys
}

func sortedAttributes(r *execute.Result) []execute.Attribute {
	return slices.SortedFunc(slices.Values(r.Attributes), func(a, b execute.Attribute) int { return strings.Compare(a.Key, b.Key) })
}

func newLookup(operand Results) (*lookup, error) {
	l, seen := &lookup{Results: operand, byKey: make(map[string]*execute.Result, len(operand.All))}, map[string]bool{}
	var key []byte
	for i := range l.All {
		attributes := sortedAttributes(&l.All[i])
		key = execute.AppendKey(key[:0], attributes...)
		if other := l.byKey[string(key)]; other != nil {
			return nil, fmt.Errorf("%w: %.100q has two results with the attributes %.300v, of %.100q and %.100q; filter it to one metric",
				ErrAmbiguous, l.Name, attributes, other.Name, l.All[i].Name)
		}
		l.byKey[string(key)], key = &l.All[i], key[:0]
		for _, a := range attributes {
			key = execute.AppendKey(key, execute.Attribute{Key: a.Key})
		}
		if !seen[string(key)] {
			shape := make([]string, len(attributes))
			for j, a := range attributes {
				shape[j] = a.Key
			}
			seen[string(key)], l.shapes = true, append(l.shapes, shape)
		}
	}
	slices.SortStableFunc(l.shapes, func(a, b []string) int { return len(b) - len(a) })
	return l, nil
}

// find returns the result whose attributes are among those of another, or nil. A key that the operand is grouped by
// counts even where it is missing, so that the group without it is not taken for the whole.
func (l *lookup) find(of *execute.Result, scratch *[]byte) *execute.Result {
	if l.groupKeys != nil {
		return l.byKey[string(project(of, l.groupKeys, scratch))]
	}
	for _, shape := range l.shapes {
		if found := l.byKey[string(project(of, shape, scratch))]; found != nil && len(found.Attributes) == len(shape) {
			return found
		}
	}
	return nil
}

// keysOf returns the sorted keys by which one of its results joins.
func (l *lookup) keysOf(r *execute.Result) (keys []string) {
	if l.groupKeys != nil {
		return l.groupKeys
	}
	for _, a := range sortedAttributes(r) {
		keys = append(keys, a.Key)
	}
	return keys
}

// couldJoin reports whether its keys include some others or are among them, as far as it has shown any.
func (l *lookup) couldJoin(keys []string) bool {
	nests := func(own []string) bool { return includes(own, keys) || includes(keys, own) }
	if l.groupKeys != nil {
		return nests(l.groupKeys)
	}
	return len(l.shapes) == 0 || slices.ContainsFunc(l.shapes, nests)
}

// includes takes two sorted lists.
func includes(all, some []string) bool {
	for _, key := range all {
		if len(some) > 0 && some[0] == key {
			some = some[1:]
		}
	}
	return len(some) == 0
}

// project returns the key of the attributes that a result has among some.
func project(r *execute.Result, keys []string, scratch *[]byte) []byte {
	*scratch = (*scratch)[:0]
	for _, key := range keys {
		if at := slices.IndexFunc(r.Attributes, func(a execute.Attribute) bool { return a.Key == key }); at >= 0 {
			*scratch = execute.AppendKey(*scratch, r.Attributes[at])
		}
	}
	return *scratch
}

// join returns a row for each result that is not part of a row with more attributes, in the order of those.
func join(ctx context.Context, operands []Results) (rows []row, err error) {
	lookups := make([]*lookup, len(operands))
	type owned struct {
		*execute.Result
		owner *lookup
	}
	var all []owned
	for i, operand := range operands {
		if lookups[i], err = newLookup(operand); err != nil {
			return nil, err
		}
		for j := range operand.All {
			all = append(all, owned{&operand.All[j], lookups[i]})
		}
	}
	slices.SortStableFunc(all, func(a, b owned) int { return len(b.Attributes) - len(a.Attributes) })
	used := make(map[*execute.Result]bool, len(all))
	var scratch []byte
	for _, result := range all {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if used[result.Result] {
			continue
		}
		next := row{result.Attributes, make([]*execute.Result, len(operands)), make([]bool, len(operands))}
		for i, l := range lookups {
			next.operands[i] = l.find(result.Result, &scratch)
			used[next.operands[i]] = true
			next.apart[i] = next.operands[i] == nil && !l.couldJoin(result.owner.keysOf(result.Result))
		}
		rows = append(rows, next)
	}
	slices.SortFunc(rows, func(a, b row) int { return execute.CompareAttributes(a.attributes, b.attributes) })
	return rows, nil
}
