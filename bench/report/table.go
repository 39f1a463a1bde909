package report

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// table renders aligned Markdown under a heading, or nothing if there are no rows.
// The first column is set left and the others right.
func table(title string, header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	widths := make([]int, len(header))
	for _, row := range append([][]string{header}, rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell), 3)
		}
	}
	rule := []string{strings.Repeat("-", widths[0])}
	for _, width := range widths[1:] {
		rule = append(rule, strings.Repeat("-", width-1)+":")
	}
	lines := []string{"## " + title, ""}
	for _, row := range append([][]string{header, rule}, rows...) {
		line := fmt.Sprintf("| %-*s |", widths[0], row[0])
		for i := 1; i < len(row); i++ {
			line += fmt.Sprintf(" %*s |", widths[i], row[i])
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n") + "\n\n"
}

// number keeps at least three digits.
func number(v float64) string {
	switch {
	case v >= 100:
		return humanize.Comma(int64(v + 0.5))
	case v == 0:
		return "0"
	case v >= 10:
		return fmt.Sprintf("%.1f", v)
	case v >= 1:
		return fmt.Sprintf("%.2f", v)
	default:
		return fmt.Sprintf("%.3f", v)
	}
}
