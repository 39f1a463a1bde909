package server_test

import (
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

var awkwardTexts = []string{
	`it's`, `"quoted"`, "`ticks`", `back\slash`, `ends\`, `\'`, `100%`, `%s`, `a_c`, "tab\there", "two\nlines", "line\n", "cr\r", "nul\x00here", "\x00",
	`\N`, `\0`, `\x41`, `NULL`, `{p0:String}`, `$1?`, `') OR 1 --`, ` padded `, `<b>&`, "größe", "GRÖSSE", "日本語", "😀", "\u2028",
	"abc", "ABC", "abd", "abcabc", "xabc", "web1", "web-12", "k", "K", "\u212a", "a.c", "a|b", "[x]", "]",
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	h := start(t)
	const project = "text/a"
	var points []point
	for i, text := range awkwardTexts {
		p := gaugeAt(text, 60, int64(i), attribute{text, text})
		p.resource, p.unit = []attribute{{"r" + text, text}}, text
		points = append(points, p)
	}
	h.write(t, project, points...)
	for i, text := range awkwardTexts {
		q := firstHour("last", named(text), filter{text, "eq", text}, filter{"r" + text, "re", regexp.QuoteMeta(text)})
		if i%2 == 0 {
			q.by = []string{text, "r" + text}
		}
		assert.Equal(t, []result{{
			Name: text, Unit: text, Attributes: map[string]string{text: text, "r" + text: text}, Points: []sample{{60, numberOf(i).String()}},
		}}, h.query(t, project, q), "%q", text)
	}
}

func TestPatternsMatchAsInGo(t *testing.T) {
	t.Parallel()
	h := start(t)
	const project = "text/a"
	texts := append([]string{""}, awkwardTexts...)
	var points []point
	for _, text := range texts {
		points = append(points, gaugeAt("x", 60, 1, attribute{"v", text}))
	}
	h.write(t, project, points...)
	patterns := []string{
		``, `.*`, `.+`, `.`, `..`, `|`, `abc|`, `abc|abd`, `abc|web1|it's`, `(abc)+`, `(abc){2}`, `(abc)?web1`, `x?abc`, `xabcd{0}`, `abcd*`, `ab[cd]`, `a.c`,
		`(?i)abc`, `(?i)ABC|WEB1`, `a(?i)bc`, `(?i:abc)abc`, `(?i)web-\d+`, `(?i)k`, `(?i)größe`, `GR(?i)össe`, `^abc$`, `\Aabc\z`, `.*abc`, `abc.*`, `.*b.*`,
		`two.lines`, `(?-s)two.lines`, `two\nlines`, `line`, `line$`, `(?m)two$\n^lines`, `(?m)line$\n`, `[^a]*`, `\w+`, `\bweb1\b`, `\pL+`, `\p{Han}{3}`, `[[:upper:]]+`,
		`\x{1F600}`, `\x41BC`, `\101BC`, `nul\x00here`, `nul.here`, `\x00`, `tab\there`, `\x{2028}`, `.*\\`, `\\N`, `\Qa|b\E`, `\[x]`, `[]]`, `[]x[]+`, `[|(]|abc`, `a[|]b`,
		`(?P<name>abc)`, `(?U)abc.*`, `(abc|abd|)(abc|)`, `(?:abc|web)(?:1|abc|-12)`, `[^\x00-\x{10FFFF}]`, `.*%.*`, `a_c`, `\{p0:String\}`, `(?:xyz|.*)abc`,
		`größeß?`, `abcé*`, `\Qa|b`, `\\Q`,
	}
	for i, pattern := range patterns {
		f := filter{"v", []string{"re", "re", "nre"}[i%3], pattern}
		var got []string
		for _, r := range h.query(t, project, firstHour("last", named("x"), f)) {
			got = append(got, r.Attributes["v"])
		}
		assert.ElementsMatch(t, slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !f.accepts(text) }), got, "%q", f)
	}
}
