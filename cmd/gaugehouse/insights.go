package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/querysvc/insights"
)

type insightCommands struct {
	Insights struct {
		Metrics metricInsights `cmd:"" default:"withargs" help:"List metrics by their series, growth, churn, points and bytes."`
		Labels  labelInsights  `cmd:"" help:"List labels by their values and series."`
		Unused  unusedInsights `cmd:"" help:"List the metrics that no query or rule has used."`
	} `cmd:"" help:"Show what a project's metrics cost, and which are used."`
}

// insightFlags leave their defaults to the server.
type insightFlags struct {
	adminClient
	Project string `env:"-" placeholder:"GROUP/PROJECT" help:"The project (the token's only one, or default/default)."`
	Day     string `env:"-" placeholder:"DATE" help:"The day in UTC, such as 2027-01-02 (today)."`
	Earlier string `env:"-" placeholder:"DATE" help:"The day to compare it with (the one before)."`
	Metric  string `env:"-" placeholder:"NAME" help:"Only this metric, by either name."`
	Reverse bool   `env:"-" help:"Reverse the order."`
	Limit   string `env:"-" placeholder:"N" help:"The most rows to show (100)."`
	JSON    bool   `name:"json" env:"-" help:"Print the API's JSON in place of a table."`
}

// show fills report, whose heading it also takes, and prints it.
func (c *insightFlags) show(out io.Writer, path string, query url.Values, report any, heading *insights.Heading, table func() [][]string) error {
	for name, value := range map[string]string{
		"project": c.Project, "day": c.Day, "earlier": c.Earlier, "metric": c.Metric, "reverse": strconv.FormatBool(c.Reverse), "limit": c.Limit,
	} {
		query.Set(name, value)
	}
	if err := c.call(http.MethodGet, "/insights/"+path+"?"+query.Encode(), nil, report); err != nil {
		return err
	}
	if c.JSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	fmt.Fprintf(os.Stderr, "%s on %s, against %s. Usage is known since %s.\n", heading.Project, heading.Day, heading.EarlierDay, timeCell(heading.UsageSince))
	rows := table()
	err := printTable(out, rows)
	if heading.Truncated {
		fmt.Fprintf(os.Stderr, "These are %d of %d: raise --limit for more.\n", len(rows)-1, heading.Total)
	}
	for _, warning := range heading.Warnings {
		fmt.Fprintln(os.Stderr, "Warning:", warning)
	}
	return err
}

// textCell quotes a sender's text if it could break a table or steer a terminal.
func textCell(text string) string {
	if quoted := strconv.Quote(text); strings.Contains(text, " ") || quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Format(time.RFC3339)
}

type metricInsights struct {
	insightFlags
	Sort string `env:"-" placeholder:"ORDER" help:"series, growth, churn, points, bytes, interval, used or name (series)."`
}

func (c *metricInsights) run(out io.Writer) error {
	var report insights.MetricsReport
	return c.show(out, "metrics", url.Values{"sort": {c.Sort}}, &report, &report.Heading, func() [][]string {
		rows := [][]string{{"METRIC", "TYPE", "SERIES", "GROWTH", "CAME", "WENT", "POINTS", "BYTES", "INTERVAL", "LAST USED"}}
		for _, m := range report.Metrics {
			interval := "-"
			if m.Interval > 0 {
				interval = fmt.Sprintf("%gs", m.Interval)
			}
			rows = append(rows, []string{
				textCell(m.Name), m.Type, fmt.Sprint(m.Series), fmt.Sprintf("%+d", m.Growth), fmt.Sprint(m.Came), fmt.Sprint(m.Went),
				fmt.Sprint(m.Points), fmt.Sprint(m.Bytes), interval, timeCell(m.LastUsed()),
			})
		}
		return rows
	})
}

type unusedInsights struct {
	insightFlags
	Within string `env:"-" placeholder:"DURATION" help:"How far back a use counts (14d)."`
	Sort   string `env:"-" placeholder:"ORDER" help:"series, growth, churn, points, bytes, interval, used or name (bytes)."`
}

func (c *unusedInsights) run(out io.Writer) error {
	var report insights.MetricsReport
	return c.show(out, "unused", url.Values{"sort": {c.Sort}, "within": {c.Within}}, &report, &report.Heading, func() [][]string {
		rows := [][]string{{"METRIC", "TYPE", "SERIES", "POINTS", "BYTES", "LAST USED", "UNUSED SINCE", "CONCLUSIVE"}}
		for _, m := range report.Metrics {
			evidence := cmp.Or(m.Evidence, &insights.Evidence{})
			rows = append(rows, []string{
				textCell(m.Name), m.Type, fmt.Sprint(m.Series), fmt.Sprint(m.Points), fmt.Sprint(m.Bytes),
				timeCell(m.LastUsed()), timeCell(evidence.UnusedSince), fmt.Sprint(evidence.Conclusive),
			})
		}
		return rows
	})
}

type labelInsights struct {
	insightFlags
	Values string `env:"-" placeholder:"N" help:"How many of each label's commonest values to show (5)."`
	Within string `env:"-" placeholder:"DURATION" help:"How far back a use counts (14d)."`
	Sort   string `env:"-" placeholder:"ORDER" help:"values, series, growth, used or name (values)."`
}

func (c *labelInsights) run(out io.Writer) error {
	var report insights.LabelsReport
	return c.show(out, "labels", url.Values{"sort": {c.Sort}, "values": {c.Values}, "within": {c.Within}}, &report, &report.Heading, func() [][]string {
		rows := [][]string{{"LABEL", "VALUES", "GROWTH", "SERIES", "GROWTH", "LAST USED", "TOP VALUES"}}
		for _, l := range report.Labels {
			var top []string
			for _, v := range l.TopValues {
				top = append(top, fmt.Sprintf("%s (%d)", textCell(v.Value), v.Series))
			}
			rows = append(rows, []string{
				textCell(l.Name), fmt.Sprint(l.Values), fmt.Sprintf("%+d", l.ValueGrowth), fmt.Sprint(l.Series), fmt.Sprintf("%+d", l.SeriesGrowth),
				timeCell(l.LastUsed), strings.Join(top, ", "),
			})
		}
		return rows
	})
}
