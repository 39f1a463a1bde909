// Package expand runs the templates of alerts, with Prometheus's functions and
// within a budget. None of those functions reaches a file or the network.
package expand

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/template"
)

const maxTemplateBytes = 16 << 10

const variables = "{{$value := .Value}}{{$labels := .Labels}}{{$externalURL := .ExternalURL}}{{$externalLabels := .ExternalLabels}}"

// Templates are the labels, or the annotations, of an alerting rule.
type Templates []entry

type entry struct {
	name, text string
	isPlain    bool
}

// Compile checks templates by name. Its errors call each one a kind.
func Compile(kind string, texts map[string]string) (all Templates, err error) {
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		e := entry{name: name, text: texts[name], isPlain: !strings.Contains(texts[name], "{{")}
		if len(e.text) > maxTemplateBytes {
			return nil, fmt.Errorf("%s %.100q is over the limit of %d bytes", kind, name, maxTemplateBytes)
		}
		if !e.isPlain {
			if e.text, err = metered(variables + e.text); err != nil {
				return nil, fmt.Errorf("%s %.100q: %w", kind, name, err)
			}
		}
		all = append(all, e)
	}
	return all, nil
}

// Scope is what the templates of one evaluation see.
type Scope struct {
	At          time.Time
	Query       template.QueryFunc
	ExternalURL *url.URL
}

// Expand sets each name to its text for a sample. As in Prometheus, a template
// that fails gives its error as the text.
func (all Templates) Expand(ctx context.Context, scope Scope, sample promql.Sample, into *labels.Builder) {
	for _, e := range all {
		if e.isPlain {
			into.Set(e.name, e.text)
			continue
		}
		data := template.AlertTemplateData(sample.Metric.Map(), map[string]string{}, scope.ExternalURL.String(), sample)
		expander := template.NewTemplateExpander(ctx, e.text, templateName, data, model.Time(scope.At.UnixMilli()), scope.Query, scope.ExternalURL, nil)
		expander.Funcs(newBudget(ctx).functions())
		text, err := expander.Expand()
		if err == nil {
			err = checkLength(len(text))
		}
		if err != nil {
			text = fmt.Sprintf("<error expanding template: %.1000s>", err)
		}
		into.Set(e.name, strings.ToValidUTF8(text, "\uFFFD"))
	}
}
