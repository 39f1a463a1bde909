package plan

import (
	"fmt"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Metadata yields what senders said of the metrics of a project's sides since a day, newest
// first: Prometheus's name, our type or 0, Prometheus's type if ours is 0, unit and help.
// A name, as translated or as sent, picks one metric.
func Metadata(sides []schema.Project, since schema.Day, name string) storage.Statement {
	b := builderOf(sides)
	families := and(b.ofProject, "day >= "+integer(since))
	metrics := and(families, "NOT verbatim")
	if name != "" {
		families, metrics = and(families, "name = "+b.text(name)), and(metrics, b.text(name)+" IN (name, prometheus_name)")
	}
	return b.statement(fmt.Sprintf(`SELECT family, kind, word, unit, help FROM (
SELECT prometheus_name AS family, type AS kind, '' AS word, unit, argMax(description, seen) AS help, max(seen) AS latest
FROM metrics PREWHERE %s GROUP BY metric_id, family, kind, unit
UNION ALL
SELECT name, 0, type, unit, help, max(seen) FROM families PREWHERE %s GROUP BY name, type, unit, help
) ORDER BY latest DESC, kind, word, unit, help`, metrics, families))
}
