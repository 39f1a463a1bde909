package insights

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	defaultLimit, maxLimit   = 100, 100_000
	defaultValues, maxValues = 5, 1000
	defaultWithin            = "14d"
)

// Request is the parameters of any report.
type Request struct {
	Now          time.Time
	Day, Earlier schema.Day
	// Metric is empty, or else either name of the only one to report on.
	Metric, Sort string
	Reverse      bool
	Limit        int
	// Values is how many of each label's to list.
	Values int
	// Within is how far back a use counts.
	Within time.Duration
}

var parameterNames = []string{"project", "day", "earlier", "metric", "sort", "reverse", "limit", "values", "within"}

// ParseRequest reads a query string. An empty parameter is a missing one.
func ParseRequest(query string, now time.Time) (r Request, err error) {
	given, err := url.ParseQuery(query)
	if err != nil {
		return r, adminapi.Invalid("the query string: %.200v", err)
	}
	for name, values := range given {
		if !slices.Contains(parameterNames, name) {
			return r, adminapi.Invalid("%.100q is not one of the parameters %v", name, parameterNames)
		} else if len(values) > 1 {
			return r, adminapi.Invalid("%s: give it once", name)
		}
	}
	fail := func(name, want string) {
		err = cmp.Or(err, adminapi.Invalid("%s: %.100q is not %s", name, given.Get(name), want))
	}
	day := func(name string, latest schema.Day) schema.Day {
		parsed, bad := time.Parse(time.DateOnly, cmp.Or(given.Get(name), date(latest)))
		if bad != nil || milli(parsed).Hour().Day() > latest {
			fail(name, "a date such as "+date(latest)+", and no later")
		}
		return milli(parsed).Hour().Day()
	}
	number := func(name string, fallback, least, most int) int {
		n, bad := strconv.Atoi(cmp.Or(given.Get(name), strconv.Itoa(fallback)))
		if bad != nil || n < least || n > most {
			fail(name, "a whole number from "+strconv.Itoa(least)+" to "+strconv.Itoa(most))
		}
		return n
	}
	r = Request{Now: now, Day: day("day", milli(now).Hour().Day()), Metric: given.Get("metric"), Sort: given.Get("sort")}
	r.Earlier, r.Limit, r.Values = day("earlier", r.Day-1), number("limit", defaultLimit, 1, maxLimit), number("values", defaultValues, 0, maxValues)
	reverse, bad := strconv.ParseBool(cmp.Or(given.Get("reverse"), "false"))
	if r.Reverse = reverse; bad != nil {
		fail("reverse", "true or false")
	}
	within, bad := model.ParseDuration(cmp.Or(given.Get("within"), defaultWithin))
	if r.Within = time.Duration(within); bad != nil || within <= 0 {
		fail("within", "a duration such as 12h or 30d")
	}
	return r, err
}
