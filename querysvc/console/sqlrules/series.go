package sqlrules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/internal/sqltext"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/console"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/rules/runner"
)

// query returns a rule's series for the interval that ends at a time.
func query(ctx context.Context, on *console.Console, rule sqltext.Rule, end time.Time) (series promql.Vector, err error) {
	var columns []console.Column
	var valueAt int
	var seen map[uint64]bool
	err = on.Run(ctx, console.Request{SQL: rule.SQL, Parameters: rule.Parameters(end)}, func(given []console.Column) error {
		series, seen = nil, map[uint64]bool{}
		columns, valueAt = given, slices.IndexFunc(given, func(c console.Column) bool { return c.Name == sqltext.ValueColumn })
		if valueAt < 0 {
			return errors.New("its result has no column named value")
		}
		return nil
	}, func(row []any) (err error) {
		if row[valueAt] == nil {
			return nil
		}
		var s promql.Sample
		if s.F, err = valueOf(row[valueAt]); err != nil {
			return fmt.Errorf("its value is of type %s, and not a number", columns[valueAt].Type)
		}
		if s.Metric, err = labelsOf(rule.Record, columns, row); err != nil {
			return err
		}
		switch hash := s.Metric.Hash(); {
		case seen[hash]:
			return fmt.Errorf("two rows have the labels %.500s: group by all of them", s.Metric)
		case len(series) == runner.MaxSeries:
			return fmt.Errorf("it has more than %d rows", runner.MaxSeries)
		default:
			seen[hash], series = true, append(series, s)
			return nil
		}
	})
	return series, err
}

func valueOf(cell any) (float64, error) {
	switch cell := cell.(type) {
	case json.Number, console.NonFinite:
		return strconv.ParseFloat(console.Text(cell), 64)
	case bool:
		if cell {
			return 1, nil
		}
		return 0, nil
	}
	return 0, strconv.ErrSyntax
}

// labelsOf makes a label of each column, and of each entry of a map. A name is translated as an attribute's key is.
func labelsOf(record string, columns []console.Column, row []any) (labels.Labels, error) {
	all := map[string]string{}
	for i, column := range columns {
		if column.Name == sqltext.ValueColumn {
			continue
		}
		pairs, isMap := row[i].(map[string]any)
		if !isMap {
			if strings.ContainsAny(column.Name, "()[]' ") {
				return labels.Labels{}, fmt.Errorf("the column %.100q needs a label's name: give it one with AS", column.Name)
			}
			pairs = map[string]any{column.Name: row[i]}
		}
		for key, cell := range pairs {
			name, text := index.AskedName(key), console.Text(cell)
			switch {
			case text == "":
			case name == "" || name == model.MetricNameLabel:
				return labels.Labels{}, fmt.Errorf("%.100q cannot be a label; record names the metric", key)
			case all[name] != "":
				return labels.Labels{}, fmt.Errorf("a row has the label %.100s twice", name)
			default:
				all[name] = text
			}
		}
	}
	all[model.MetricNameLabel] = record
	return labels.FromMap(all), nil
}
