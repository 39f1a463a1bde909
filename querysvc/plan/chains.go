package plan

import (
	"fmt"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func (s *pointsSQL) chains(rows string) string {
	// A series' points are one chain for each start, but last must see them all in order.
	keys, carried := []string{"series", "target"}, []string{"series", "target"}
	if s.Function != eval.Last {
		keys = append(keys, "start")
	}
	if s.hasOwnIncrements() && s.Increments {
		keys, carried = append(keys, "is_delta"), append(carried, "is_delta")
	}
	var joined, names []string
	for _, l := range s.lanes {
		joined, names = append(joined, fmt.Sprintf("groupArrayArray(%[1]s) AS all_%[1]s", l.name)), append(names, "all_"+l.name)
	}
	if s.Increments {
		joined = append(joined,
			fmt.Sprintf("max(bitAnd(flags, %d)) AS is_baseline", schema.Baseline),
			"any(whole_from) <= start AS saw_start, any(settled_from) <= start AS is_settled")
		carried = append(carried, "start, is_baseline, saw_start, is_settled")
	}
	// Most chains come in order, and are passed on as they are.
	with := list(
		"arrayMin(arrayPopFront(arrayDifference(all_t))) > 0 AS in_order",
		fmt.Sprintf("arrayCompact(arraySort(arrayZip(%s))) AS sorted", list(names...)))
	for i, l := range s.lanes {
		if slices.Contains([]string{"t", "n", "v"}, l.name) {
			carried = append(carried, fmt.Sprintf("if(in_order, all_%[1]s, sorted.%[2]d) AS %[1]s", l.name, i+1))
		}
	}
	selectKeys := strings.Replace(list(keys...), "is_delta", fmt.Sprintf("bitAnd(flags, %d) != 0 AS is_delta", schema.OwnIncrement), 1)
	grouping := list(keys...)
	if s.Increments && s.mayReadExpired() {
		grouping += " HAVING notEmpty(all_t)" // Increments need a first point.
	}
	return fmt.Sprintf("WITH %s\nSELECT %s FROM (\nSELECT %s, %s FROM (\n%s\n) GROUP BY %s)",
		with, list(carried...), selectKeys, list(joined...), rows, grouping)
}

func (s *pointsSQL) increments(chains string) string {
	// The first point rises from 0 if it counts whole, and otherwise from itself.
	before := func(lane string) string {
		return fmt.Sprintf("arrayPushFront(arrayPopBack(%[1]s), if(saw_start AND NOT is_baseline, 0, %[1]s[1]))", lane)
	}
	increments := func(lane string) string {
		parameters, lanes, asSent := "x, x0", list(lane, before(lane)), []string{}
		if s.hasOwnIncrements() {
			asSent = append(asSent, "is_delta")
		}
		// A distribution is reset when its count falls, whatever its sum does.
		if s.hasCounts() && lane != "n" {
			parameters, lanes, asSent = list(parameters, "c, c0"), list(lanes, "n", before("n")), append(asSent, "c < c0")
		} else if s.monotonic {
			asSent = append(asSent, "x < x0")
		}
		rise := "x - x0"
		if len(asSent) > 0 {
			rise = fmt.Sprintf("if(%s, x, x - x0)", strings.Join(asSent, " OR "))
		}
		return fmt.Sprintf("arrayMap((%s) -> %s, %s)", parameters, rise, lanes)
	}
	// A chain is open if it has no point before the range here, and might elsewhere.
	open := fmt.Sprintf("t[1] BETWEEN 0 AND %s AND if(is_baseline, intDiv(start, %d) > t[1] + %s, NOT is_settled)",
		integer(s.Query.Grid.To()-s.origin), schema.NanosPerMilli, integer(s.origin))
	if s.hasOwnIncrements() {
		open += " AND NOT is_delta"
	}
	columns := []string{"series, target, start, t", increments("v") + " AS rises", open + " AS is_open"}
	if s.PerObservation {
		columns = append(columns, "CAST("+increments("n")+" AS Array(Float64)) AS observations")
	}
	return fmt.Sprintf("SELECT %s FROM (\n%s)", list(columns...), chains)
}
