package plan

import (
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/internal/series"
	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

func selectionOf(all []series.Stored) (selected selection) {
	for i, s := range all {
		selected.add(i, s.SeriesID)
	}
	return selected
}

// among writes a long stretch as a range, and lists the hours or days of the others.
func among[T ~int32](column string, stretches [][2]T) string {
	const listed = 8
	var conditions, singles []string
	for _, s := range stretches {
		if s[1]-s[0] >= listed || len(stretches) <= 2 {
			conditions = append(conditions, between(column, s[0], s[1]))
			continue
		}
		for one := s[0]; one <= s[1]; one++ {
			singles = append(singles, integer(one))
		}
	}
	if singles != nil {
		conditions = append(conditions, column+" IN ("+strings.Join(singles, ",")+")")
	}
	return or(conditions...)
}

// PointRows yields a series' index, and some columns of its rows in some hours. Those of a staged side are from staging.
func PointRows(project schema.Project, table, columns string, all []series.Stored, hours schema.Hours) storage.Statement {
	var stretches [][2]schema.Hour
	for _, span := range hours {
		stretches = append(stretches, [2]schema.Hour{span.First, span.End - 1})
	}
	if project.Side().IsStaged() {
		table = schema.StagingTableOf(table)
	}
	b := newBuilder(project)
	selected := selectionOf(all)
	return selected.read(b, list("place", columns), table, and(b.ofProject, among("hour", stretches)))
}

// RollupRows yields a series' index, and the day, job and cells or tails of its rollups on the days of some hours.
func RollupRows(project schema.Project, all []series.Stored, hours schema.Hours, tails bool) storage.Statement {
	var stretches [][2]schema.Day
	for _, span := range hours {
		if last := len(stretches) - 1; last >= 0 && span.First.Day() <= stretches[last][1]+1 {
			stretches[last][1] = (span.End - 1).Day()
		} else {
			stretches = append(stretches, [2]schema.Day{span.First.Day(), (span.End - 1).Day()})
		}
	}
	b := newBuilder(project)
	selected := selectionOf(all)
	return selected.read(b, "place, day, job, "+map[bool]string{false: "cells", true: "tails"}[tails], schema.RollupsTable, and(b.ofProject, among("day", stretches)))
}

// SeriesDays yields a series' index, and the first and the last of the scan's days on which it reported.
func (s Scan) SeriesDays(all []series.Stored) storage.Statement {
	b := newBuilder(s.Project)
	selected := selectionOf(all)
	return selected.read(b, "place, min(day), max(day)", schema.SeriesTable, s.inDays(b)+" GROUP BY place")
}
