// Package selection says which series a routing or an aggregation rule takes.
package selection

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"gitlab.com/gaugehouse/gaugehouse/internal/index"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Selection takes the series that have one of some names and pass all of some matchers. Compile comes before any use.
type Selection struct {
	// Metrics are names, as sent or as PromQL has them, in which * stands for any text.
	Metrics []string `json:"metrics" yaml:"metrics,flow"`
	// Match has conditions on attributes, such as env="prod" or k8s.pod.name=~"web-.*".
	Match []string `json:"match,omitempty" yaml:"match,flow,omitempty"`

	names    []string
	patterns [][]string
	matchers []*labels.Matcher
}

var (
	matcherSyntax = regexp.MustCompile(`(?s)^\s*([^=!~"{}\s][^=!~"{}]*?)\s*(=~|!~|!=|=)\s*([^=].*?|)\s*$`)
	matchTypes    = map[string]labels.MatchType{"=": labels.MatchEqual, "!=": labels.MatchNotEqual, "=~": labels.MatchRegexp, "!~": labels.MatchNotRegexp}
)

// Compile checks the selection.
func (s *Selection) Compile() error {
	s.names, s.patterns, s.matchers = nil, nil, nil
	if len(s.Metrics) == 0 || slices.Contains(s.Metrics, "") {
		return errors.New(`metrics needs one or more names, such as [http.requests] or ["http.*"]`)
	}
	for _, name := range s.Metrics {
		if pieces := strings.Split(name, "*"); len(pieces) > 1 {
			s.patterns = append(s.patterns, pieces)
		} else {
			s.names = append(s.names, name)
		}
	}
	for _, text := range s.Match {
		matcher, err := parseMatcher(text)
		if err != nil {
			return fmt.Errorf("match: %.200q: %w", text, err)
		}
		s.matchers = append(s.matchers, matcher)
	}
	return nil
}

func parseMatcher(text string) (_ *labels.Matcher, err error) {
	parts := matcherSyntax.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New(`expected a key, one of =, !=, =~ and !~, and a value, as in env="prod"`)
	}
	value := parts[3]
	if strings.HasPrefix(value, `'`) {
		return nil, errors.New("put the value in double quotes, or in none")
	} else if strings.HasPrefix(value, `"`) {
		if value, err = strconv.Unquote(value); err != nil {
			return nil, errors.New(`the value must be one quoted text, in which \ is written \\`)
		}
	}
	return labels.NewMatcher(matchTypes[parts[2]], Key(parts[1]), value)
}

// Key returns what a key is compared by. Like PromQL's translation it makes k8s.pod.name and k8s_pod_name one.
func Key(key string) string { return cmp.Or(index.AskedName(key), key) }

// Names reports whether the selection names a metric.
func (s *Selection) Names(name, prometheusName string) bool {
	return slices.Contains(s.names, name) || slices.Contains(s.names, prometheusName) ||
		slices.ContainsFunc(s.patterns, func(pieces []string) bool { return fits(pieces, name) || fits(pieces, prometheusName) })
}

func fits(pieces []string, name string) bool {
	rest, found := strings.CutPrefix(name, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if found {
			_, rest, found = strings.Cut(rest, piece)
		}
	}
	return found && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

// Attributes are those of a series, by Key.
type Attributes map[string]string

// AttributesOf lets a series' own attributes win over its resource's.
func AttributesOf(resource, own schema.Set) Attributes {
	all := Attributes{}
	for _, set := range [...]schema.Set{resource, own} {
		for key, value := range set.All() {
			all[Key(string(key))] = string(value)
		}
	}
	return all
}

// AttributesOfLabels is AttributesOf for sets as an index has them.
func AttributesOfLabels(resource, own labels.Labels) Attributes {
	all := Attributes{}
	for _, set := range [...]labels.Labels{resource, own} {
		set.Range(func(l labels.Label) { all[Key(l.Name)] = l.Value })
	}
	return all
}

// Passes reports whether some attributes meet every matcher. One that is missing is empty.
func (s *Selection) Passes(attributes Attributes) bool {
	return !slices.ContainsFunc(s.matchers, func(m *labels.Matcher) bool { return !m.Matches(attributes[m.Name]) })
}

// Keys returns those that the matchers look at, as Key gives them.
func (s *Selection) Keys() (keys []string) {
	for _, m := range s.matchers {
		keys = append(keys, m.Name)
	}
	return keys
}

// Refuses reports whether it takes no series that has some attributes, whatever others that has.
func (s *Selection) Refuses(some Attributes) bool {
	return slices.ContainsFunc(s.matchers, func(m *labels.Matcher) bool {
		value, known := some[m.Name]
		return known && !m.Matches(value)
	})
}
