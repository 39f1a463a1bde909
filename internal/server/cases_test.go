package server_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage"
)

// TestCases runs the scripts in testdata. "== ID" begins a case, which has a
// project of its own. Times are seconds from the epoch. The commands are:
//
//	write KIND NAME WORD...      one request; KIND may begin with "delta-"
//	query FUNCTION NAME WORD...  by default ungrouped, over the first hour by minutes
//	json BODY                    the same time; NAME(x) stands for the filters of a metric
//	promql TIME EXPRESSION       an instant query
//	get PATH NAME=VALUE...       a look-up in the Prometheus API
//	select VIEW COLUMNS          where at and since are time and start_time in seconds
//	flush, compact, restart
//
// Lines that begin with ">" are what the command before them must give.
func TestCases(t *testing.T) {
	t.Parallel()
	for name, since := range map[string]int64{"cold": never, "hot": epoch - 20*day, "spanning": epoch + 70*second} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runCases(t, start(t, hotSince(since)))
		})
	}
}

func runCases(t *testing.T, h *house) {
	db := h.connect(t)
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, script := range strings.Split("\n"+string(text), "\n== ")[1:] {
			id := strings.Fields(script)[0]
			t.Run(id, func(t *testing.T) {
				for _, s := range parseSteps(script) {
					assert.Equal(t, s.want, h.run(t, db, "cases/"+id, s.command), s.command)
				}
			})
		}
	}
}

type step struct {
	command string
	want    []string
}

func parseSteps(script string) (steps []step) {
	for _, line := range strings.Split(script, "\n")[1:] {
		if want, isAnswer := strings.CutPrefix(line, "> "); isAnswer {
			steps[len(steps)-1].want = append(steps[len(steps)-1].want, want)
		} else if strings.HasPrefix(line, " ") {
			steps[len(steps)-1].command += line
		} else if line != "" && line[0] != '#' {
			steps = append(steps, step{command: line})
		}
	}
	return steps
}

func (h *house) run(t *testing.T, db *storage.Client, project, command string) []string {
	t.Helper()
	switch words := strings.Fields(command); words[0] {
	case "write":
		h.write(t, project, parsePoints(t, words[1], words[2], words[3:])...)
	case "query":
		return h.lines(t, project, parseQuery(t, words[1], words[2], words[3:]))
	case "json":
		body := metricWord.ReplaceAllString(strings.Join(words[1:], " "), `"filters":{"key":"__name__","operator":"=","value":"$1"}`)
		results, _ := h.answerTo(t, project, inFirstHour(parseValue(body).(object)))
		return linesOf(results)
	case "promql":
		return h.instant(t, project, words[1], strings.Join(words[2:], " "))
	case "get":
		return h.lookUp(t, project, words[1], words[2:])
	case "select":
		h.operate(t, "flush")
		columns := strings.NewReplacer("at,", "toFloat64(time) - {epoch:Int64},", "since,", "toFloat64(start_time) - {epoch:Int64},").
			Replace(strings.Join(words[2:], " "))
		return selectRows(t, db, "SELECT "+columns+" FROM "+words[1]+" WHERE project = {project:String}",
			object{"project": project, "epoch": epoch / second})
	case "restart":
		h.restart(t)
	default:
		h.operate(t, words[0])
	}
	return nil
}

var (
	pointWord  = regexp.MustCompile(`^(?:\((.+),(.+)\]=(.+)|([^=]+)@(.+))$`)
	metricWord = regexp.MustCompile(`NAME\((\w+)\)`)
	filterWord = regexp.MustCompile(`^(.+?)(=~|!~|!=|=)(.*)$`)
)

// parsePoints reads these words:
//
//	(0,60]=5 or 5@60  a point with or without a start; its value may be 5.0, NaN or stale
//	{"sum":1}         OTLP fields of the point before it or, before any, of the metric
//	k=v and @k=v      an attribute of the points and of their resource: JSON, or else text
//	exemplar:3@50:TRACE:SPAN
//	unit:s scope:lib
func parsePoints(t *testing.T, kind, name string, words []string) (points []point) {
	t.Helper()
	kind, delta := strings.CutPrefix(kind, "delta-")
	s := &series{kind: kind, name: name}
	for _, word := range words {
		switch parts := pointWord.FindStringSubmatch(word); {
		case word[0] == '{' && points == nil:
			s.more = parseValue(word).(object)
		case word[0] == '{':
			points[len(points)-1].fields = parseValue(word).(object)
		case strings.HasPrefix(word, "exemplar:"):
			addExemplar(t, &points[len(points)-1], strings.Split(word, ":")[1:])
		case parts != nil:
			value := parts[3] + parts[4]
			points = append(points, point{
				series: s, delta: delta, stale: value == "stale", value: parseNumber(value), fields: object{},
				start: parseTime(t, parts[1]), time: parseTime(t, parts[2]+parts[5]),
			})
		case strings.HasPrefix(word, "unit:"):
			s.unit = word[len("unit:"):]
		case strings.HasPrefix(word, "scope:"):
			s.scope = word[len("scope:"):]
		case word[0] == '@':
			s.resource = append(s.resource, parseAttribute(word[1:]))
		default:
			s.attributes = append(s.attributes, parseAttribute(word))
		}
	}
	return points
}

func addExemplar(t *testing.T, p *point, parts []string) {
	t.Helper()
	value, at, _ := strings.Cut(parts[0], "@")
	exemplars, _ := p.fields["exemplars"].([]object)
	p.fields["exemplars"] = append(exemplars,
		object{"asDouble": parseNumber(value), "timeUnixNano": parseTime(t, at), "traceId": parts[1], "spanId": parts[2]})
}

func parseAttribute(word string) attribute {
	key, value, _ := strings.Cut(word, "=")
	return attribute{key, parseValue(value)}
}

func parseValue(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return text
	}
	return value
}

func parseNumber(text string) any {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integer
	} else if float, err := strconv.ParseFloat(text, 64); err == nil {
		return float
	}
	return nil
}

func parseTime(t *testing.T, seconds string) int64 {
	t.Helper()
	if seconds == "" {
		return 0
	}
	offset, err := time.ParseDuration(seconds + "s")
	require.NoError(t, err)
	return epoch + int64(offset)
}

// parseQuery reads filters as PromQL writes them but unquoted, across:sum, by:a,b,
// and start, end, step, interval and per, as in step:60. NAME may be ~ and a pattern.
func parseQuery(t *testing.T, function, name string, words []string) query {
	t.Helper()
	q := firstHour(function, named(name))
	if pattern, isPattern := strings.CutPrefix(name, "~"); isPattern {
		q.filters[0] = filter{nameKey, "re", pattern}
	}
	operators := map[string]string{"=": "eq", "!=": "neq", "=~": "re", "!~": "nre"}
	times := map[string]*int64{"start": &q.start, "end": &q.end, "step": &q.step, "interval": &q.interval, "per": &q.per}
	for _, word := range words {
		option, value, _ := strings.Cut(word, ":")
		switch parts := filterWord.FindStringSubmatch(word); {
		case parts != nil:
			q.filters = append(q.filters, filter{parts[1], operators[parts[2]], parts[3]})
		case option == "across":
			q.across = value
		case option == "by":
			q.by = strings.Split(value, ",")
		default:
			require.Contains(t, times, option)
			*times[option] = (parseTime(t, value) - epoch) / second
		}
	}
	return q
}
