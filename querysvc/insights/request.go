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
	defaultSaving            = 100
	defaultRange, maxRange   = "1h", 24 * time.Hour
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
	// Raw counts the labels of raw series too.
	Raw bool
	// Saving is the fewest series for which a metric gets advice.
	Saving int64
	// A preview is of the Range before End.
	Range time.Duration
	End   time.Time
	// Body has its rules.
	Body []byte
}

var parameterNames = []string{"project", "day", "earlier", "metric", "sort", "reverse", "limit", "values", "within", "raw", "saving", "range", "end"}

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
	flag := func(name string) bool {
		is, bad := strconv.ParseBool(cmp.Or(given.Get(name), "false"))
		if bad != nil {
			fail(name, "true or false")
		}
		return is
	}
	r.Reverse, r.Raw, r.Saving = flag("reverse"), flag("raw"), int64(number("saving", defaultSaving, 1, maxListed))
	length, bad := model.ParseDuration(cmp.Or(given.Get("range"), defaultRange))
	if r.Range = time.Duration(length); bad != nil || length <= 0 || r.Range > maxRange {
		fail("range", "a duration such as 15m, of up to 24h")
	}
	if r.End, bad = time.Parse(time.RFC3339, cmp.Or(given.Get("end"), now.Format(time.RFC3339Nano))); bad != nil || r.End.After(now) || r.End.Unix() < 0 {
		fail("end", "a time such as "+now.UTC().Format(time.RFC3339)+", and no later")
	}
	within, bad := model.ParseDuration(cmp.Or(given.Get("within"), defaultWithin))
	if r.Within = time.Duration(within); bad != nil || within <= 0 {
		fail("within", "a duration such as 12h or 30d")
	}
	return r, err
}
