// Package report renders results as Markdown.
package report

import (
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

const (
	absent = "-"
	failed = "FAILED"
)

// reading is one figure of one system.
type reading struct {
	subject scenario.Subject
	figure  scenario.Figure
}

func read(kind *system.Kind, v *scenario.Variant, figure scenario.Figure) reading {
	return reading{scenario.Subject{Variant: v, System: kind}, figure}
}

func (x reading) value(r *scenario.Results) (float64, bool) { return r.Value(x.subject, x.figure) }

func (x reading) cell(r *scenario.Results) string {
	value, ok := x.value(r)
	switch {
	case r.Refused[x.subject]:
		return "refused"
	case r.Failed(x.subject, x.figure):
		return failed
	case !ok:
		return absent
	case x.figure == scenario.Retries || x.figure == scenario.CalmRefused:
		return fmt.Sprintf("%.0f", value)
	}
	return number(value)
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(c string) bool { return c != absent })
}

func header(first string, last ...string) []string {
	cells := []string{first}
	for _, kind := range system.Kinds {
		cells = append(cells, kind.Title)
	}
	return append(cells, last...)
}

// Figures renders the measurements of ingest, with Gaugehouse's ratio to each peer.
func Figures(r *scenario.Results) string {
	var text string
	for _, figure := range []scenario.Figure{scenario.CPU, scenario.AckedRate, scenario.FlushedRate,
		scenario.Memory, scenario.Disk, scenario.Retries} {
		var rows [][]string
		for _, v := range scenario.Variants {
			var cells []string
			for _, kind := range system.Kinds {
				cells = append(cells, read(kind, v, figure).cell(r))
			}
			if v.Only == nil && !blank(cells) {
				rows = append(rows, slices.Concat([]string{v.Name}, cells, ratios(r, v, figure)))
			}
		}
		text += table(string(figure), header("Variant", "to "+system.VictoriaMetrics.Title, "to "+system.Prometheus.Title), rows)
	}
	return text
}

// ratios has the fleet over HTTP stand in for the run over gRPC, if VictoriaMetrics refuses that.
func ratios(r *scenario.Results, v *scenario.Variant, figure scenario.Figure) (cells []string) {
	for _, kind := range system.Kinds[1:] {
		peer, note := read(kind, v, figure), ""
		if v == scenario.GRPC && kind == system.VictoriaMetrics && r.Refused[peer.subject] {
			peer, note = read(kind, scenario.Fleet, figure), "(to fleet) "
		}
		ours, measured := read(system.Gaugehouse, v, figure).value(r)
		if theirs, _ := peer.value(r); measured && theirs > 0 {
			cells = append(cells, note+times(ours/theirs))
		} else {
			cells = append(cells, absent)
		}
	}
	return cells
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }
