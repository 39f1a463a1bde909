package deletion

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// countedRollups returns the condition on the rows of a day's rollups that reads use.
func (d *Deleter) countedRollups(ctx context.Context, project schema.Project, day schema.Day) (string, error) {
	snapshot, err := d.Book.Read(ctx, project, schema.WholeDay.AppendSpans(nil, day))
	if err != nil {
		return "", err
	}
	defer snapshot.Close()
	jobs := []string{"0"}
	if owners := snapshot.Owners[day]; owners != nil {
		for _, job := range owners {
			jobs = append(jobs, fmt.Sprint(job))
		}
	}
	return fmt.Sprintf("day = %d AND job IN (%s)", day, strings.Join(slices.Compact(jobs), ", ")), nil
}

// hideMetadata follows the points. From each table in turn, it inserts anew what is still true of
// the chosen series, and then drops their earlier rows. A later write describes itself, as its generation is new.
func (d *Deleter) hideMetadata(ctx context.Context, s *scope) error {
	// Only a day that the range cuts can have points left that are of an earlier write.
	for _, day := range slices.Compact([]schema.Day{s.from.Hour().Day(), s.to.Hour().Day()}) {
		if day != (s.from-1).Hour().Day() && day != (s.to+1).Hour().Day() {
			continue
		}
		counted, err := d.countedRollups(ctx, s.Project, day)
		if err == nil {
			err = s.run(ctx, `INSERT INTO series (project, day, $key, generation, traits, attributes)
				SELECT project, day, $key, $generation, traits, attributes FROM series WHERE $ofSeries AND $older AND day = %d AND ($key) IN (
					SELECT $key FROM points WHERE $ofSeries AND $day = %[1]d UNION ALL
					SELECT $key FROM distributions WHERE $ofSeries AND $day = %[1]d UNION ALL
					SELECT $key FROM rollups WHERE $ofSeries AND %s)`, day, counted)
		}
		if err != nil {
			return err
		}
	}
	for _, step := range []func() error{
		func() error { return s.drop(ctx, schema.SeriesTable, "$ofSeries AND $inDays") },
		func() error {
			return s.run(ctx, keepResources, s.from.Hour().Day().FirstHour(), (s.to.Hour().Day()+1).FirstHour()-1)
		},
		func() error { return s.drop(ctx, schema.ResourcesTable, "$ofResources AND $inDays") },
		func() error { return s.run(ctx, keepMetrics) },
		func() error { return s.drop(ctx, schema.FamiliesTable, s.emptyFamilies()) },
		func() error { return s.drop(ctx, schema.MetricsTable, "$ofMetrics AND $inDays") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// keepResources finds the earliest point anew where that was deleted. It reads the times of only that point's hour.
const keepResources = `INSERT INTO resources (project, day, resource_id, generation, earliest, attributes)
WITH rest AS (
	SELECT resource_id, hour, times FROM points WHERE $ofResources AND hour BETWEEN %[1]d AND %[2]d UNION ALL
	SELECT resource_id, hour, times FROM distributions WHERE $ofResources AND hour BETWEEN %[1]d AND %[2]d)
SELECT project, day, resource_id, $generation, if(before $inRange AND found, after, before), described FROM (
	SELECT project, day, resource_id, min(earliest) AS before, any(attributes) AS described FROM resources
	WHERE $ofResources AND $inDays AND $older AND (day, resource_id) IN (SELECT day, resource_id FROM series WHERE $ofResources AND $inDays)
	GROUP BY project, day, resource_id
) AS old LEFT JOIN (
	SELECT $day AS day, resource_id, min($hourStart + arrayMin(times)) AS after, 1 AS found FROM rest
	WHERE (resource_id, hour) IN (SELECT resource_id, min(hour) FROM rest GROUP BY resource_id, $day) GROUP BY day, resource_id
) AS new USING (day, resource_id)`

// keepMetrics lists the keys of only the series that are left.
const keepMetrics = `INSERT INTO metrics (project, day, metric_id, generation, type, verbatim, name, prometheus_name, unit, description, metadata, keys, seen)
SELECT project, day, metric_id, $generation, type, verbatim, name, prometheus_name, unit, description, metadata, keys_left, seen FROM (
	SELECT * FROM metrics WHERE $ofMetrics AND $inDays AND $older ORDER BY seen DESC LIMIT 1 BY day, metric_id
) AS old JOIN (
	SELECT day, metric_id, arraySort(groupUniqArrayArray(CAST(mapKeys(attributes) AS Array(String)))) AS keys_left
	FROM series WHERE $ofMetrics AND $inDays GROUP BY day, metric_id
) AS new USING (day, metric_id)`

// emptyFamilies is the condition on those whose last metric is about to go. Their day is when they were said, and not that of any point.
func (s *scope) emptyFamilies() string {
	const ofMetrics = "(SELECT arrayJoin([name, replaceRegexpOne(name, '_(total|bucket|count|sum|created|info|gcount|gsum)$', '')]) FROM metrics WHERE verbatim AND "
	touched := "name IN " + ofMetrics + "$ofMetrics AND $inDays)"
	if s.isEverySeries() {
		touched = "(" + touched + " OR seen $inRange)"
	}
	return "$ours AND " + touched + " AND name NOT IN " + ofMetrics + "$ours AND NOT ($ofMetrics AND $inDays AND $older))"
}
