package search

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	maxSeconds  = float64(schema.QueryLimit / 1000)
	maxDuration = 10 * 365 * 24 * time.Hour
)

// text returns a string, number or boolean as attributes hold it.
func text(path string, value any) (string, error) {
	switch value.(type) {
	case string, json.Number, bool:
		return fmt.Sprint(value), nil
	case nil:
		return "", fieldError(path, "it is missing")
	}
	return "", fieldError(path, "expected a string, a number or a boolean")
}

func parseTime(path string, value any, fallback schema.UnixMilli) (schema.UnixMilli, error) {
	if value == nil {
		return fallback, nil
	}
	written := fmt.Sprint(value)
	seconds, err := strconv.ParseFloat(written, 64)
	if err != nil {
		t, err := time.Parse(time.RFC3339, written)
		if err != nil {
			return 0, fieldError(path, "%.100q is neither Unix seconds nor an RFC 3339 time such as 2027-01-02T15:04:05Z", written)
		}
		seconds = float64(t.UnixMilli()) / 1000
	}
	if !(seconds >= 0 && seconds < maxSeconds) {
		return 0, fieldError(path, "%.100s is not between 1970 and 2200: a number is Unix seconds, not milliseconds or nanoseconds", written)
	}
	return schema.UnixMilli(math.Round(seconds * 1000)), nil
}

// parseDuration returns 0 for a value that is missing, empty or zero.
func parseDuration(path string, value any) (time.Duration, error) {
	if value == nil || value == "" {
		return 0, nil
	}
	written := fmt.Sprint(value)
	seconds, err := strconv.ParseFloat(written, 64)
	if err != nil {
		d, err := model.ParseDuration(written)
		if err != nil {
			return 0, fieldError(path, "%.100q is neither seconds nor a duration such as 30s, 5m or 1h30m", written)
		}
		seconds = time.Duration(d).Seconds()
	}
	if !(seconds >= 0 && seconds <= maxDuration.Seconds()) || seconds != math.Trunc(seconds) {
		return 0, fieldError(path, "%.100s is not a whole number of seconds from 1s to 10y", written)
	}
	return time.Duration(seconds) * time.Second, nil
}

func oneOf[T ~string](path, written string, allowed []T) (T, error) {
	if !slices.Contains(allowed, T(written)) {
		return "", fieldError(path, "%.100q is not one of %v", written, allowed)
	}
	return T(written), nil
}

var variableReference = regexp.MustCompile(`^\{\{\s*\.(\w+)\s*\}\}$`)

// filterValues reads the values of one request's filters.
type filterValues struct {
	variables map[string]any
	bytes     int
}

// read replaces a value of the form {{.name}} by that variable.
func (f *filterValues) read(path string, value any) (string, error) {
	written, err := text(path, value)
	if reference := variableReference.FindStringSubmatch(written); reference != nil {
		written, err = text("variables."+reference[1], f.variables[reference[1]])
	}
	if f.bytes += len(written); f.bytes > maxFilterBytes {
		return "", fieldError(path, "with it the values of all filters are over the limit of %d bytes", maxFilterBytes)
	}
	return written, err
}
