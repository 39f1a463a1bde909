// Package report renders results as Markdown.
package report

import (
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/scenario"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

const absent = "-"

// comparison sets one of Gaugehouse's figures against a peer's.
type comparison struct {
	figure  scenario.Figure
	variant *scenario.Variant
	peer    scenario.Subject
}

func against(peer *system.Kind, variant *scenario.Variant, figure scenario.Figure) comparison {
	return comparison{figure, variant, scenario.Subject{Variant: variant, System: peer}}
}

// grpcAgainstHTTP stands in for the run that VictoriaMetrics refuses.
func grpcAgainstHTTP(figure scenario.Figure) comparison {
	return comparison{figure, scenario.GRPC, scenario.Subject{Variant: scenario.Fleet, System: system.VictoriaMetrics}}
}

func (c comparison) ours() scenario.Subject {
	return scenario.Subject{Variant: c.variant, System: system.Gaugehouse}
}

// ratio is ours over the peer's.
func (c comparison) ratio(r *scenario.Results) (float64, bool) {
	ours, measured := r.Samples[c.ours()].Median(c.figure)
	theirs, _ := r.Samples[c.peer].Median(c.figure)
	return ours / theirs, measured && theirs > 0
}

func (c comparison) ratioCell(r *scenario.Results) string {
	if ratio, ok := c.ratio(r); ok {
		return fmt.Sprintf("%.2fx", ratio)
	}
	return absent
}

func cell(r *scenario.Results, subject scenario.Subject, figure scenario.Figure) string {
	if r.Refused[subject] {
		return "refused"
	}
	median, ok := r.Samples[subject].Median(figure)
	switch {
	case !ok:
		return absent
	case figure == scenario.Retries:
		return fmt.Sprintf("%.0f", median)
	}
	return number(median)
}

// Figures renders every measurement, with Gaugehouse's ratio to each peer.
func Figures(r *scenario.Results) string {
	peers := system.Kinds[1:]
	header := func(first string) []string {
		cells := []string{first}
		for _, kind := range system.Kinds {
			cells = append(cells, kind.Title)
		}
		for _, peer := range peers {
			cells = append(cells, "to "+peer.Title)
		}
		return cells
	}
	// appendRow adds nothing where no system has the figure.
	appendRow := func(rows [][]string, label string, v *scenario.Variant, figure scenario.Figure) [][]string {
		cells := []string{label}
		for _, kind := range system.Kinds {
			cells = append(cells, cell(r, scenario.Subject{Variant: v, System: kind}, figure))
		}
		if !slices.ContainsFunc(cells[1:], func(c string) bool { return c != absent }) {
			return rows
		}
		for _, peer := range peers {
			c := against(peer, v, figure)
			ratio := c.ratioCell(r)
			if standIn := grpcAgainstHTTP(figure); v == scenario.GRPC && peer == standIn.peer.System && r.Refused[c.peer] {
				if ratio = standIn.ratioCell(r); ratio != absent {
					ratio = "(to fleet) " + ratio
				}
			}
			cells = append(cells, ratio)
		}
		return append(rows, cells)
	}

	var text string
	for _, figure := range []scenario.Figure{scenario.CPU, scenario.AckedRate, scenario.FlushedRate,
		scenario.Memory, scenario.Disk, scenario.Retries} {
		var rows [][]string
		for _, v := range scenario.Variants {
			rows = appendRow(rows, v.Name, v, figure)
		}
		text += table(string(figure), header("Variant"), rows)
	}
	var rows [][]string
	for _, v := range scenario.Variants {
		for _, q := range query.Timed {
			for _, figure := range []scenario.Figure{scenario.Merged(q.Name), scenario.MergedPromQL(q.Name), scenario.Ingesting(q.Name)} {
				rows = appendRow(rows, string(figure), v, figure)
			}
		}
	}
	return text + table("Queries", header("Query"), rows)
}
