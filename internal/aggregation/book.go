package aggregation

import (
	"cmp"
	"encoding/json"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/internal/selection"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Timed is a rule with the points that it takes, which go by their own time: those of (After, Through]. So a
// point that is sent again goes where it went before, whatever has happened to the rules since.
type Timed struct {
	Rule
	After   schema.UnixMilli `json:"after"`
	Through schema.UnixMilli `json:"through"`
}

// The ends of a rule that had nothing before it, and of one that is in force.
const (
	Always  = -schema.QueryLimit
	Forever = schema.QueryLimit
)

// Book is a project's rules, with those that have ended while their points are kept. It never changes.
type Book struct {
	Rules   []*Timed `json:"rules"`
	CopyAll bool     `json:"copy_all,omitempty"`
	// Picker knows the rules by their places.
	Picker *selection.Picker `json:"-"`
}

func parseBook(text string) (*Book, error) {
	b := new(Book)
	if err := json.Unmarshal([]byte(text), b); err != nil {
		return nil, err
	}
	selections := make([]*selection.Selection, len(b.Rules))
	for i, r := range b.Rules {
		if err := r.Compile(); err != nil {
			return nil, err
		}
		selections[i] = &r.Selection
	}
	b.Picker = selection.NewPicker(selections)
	return b, nil
}

// At returns the first of some rules that takes a time, or nil.
func (b *Book) At(places []int32, t schema.UnixMilli) *Timed {
	for _, place := range places {
		if r := b.Rules[place]; r.After < t && t <= r.Through {
			return r
		}
	}
	return nil
}

func textOf(v any) string {
	text, _ := json.Marshal(v) // It holds only texts and numbers.
	return string(text)
}

// says reports whether the rules in force are those of some settings.
func (b *Book) says(s Settings) bool {
	inForce := slices.DeleteFunc(slices.Clone(b.Rules), func(r *Timed) bool { return r.Through != Forever })
	return b.CopyAll == s.CopyAll && slices.EqualFunc(inForce, s.Rules, func(t *Timed, r Rule) bool { return textOf(t.Rule) == textOf(r) })
}

// changed returns the book in which some settings take over after a time. It forgets the rules that ended before a horizon.
// A rule that has moved ahead of another ends and begins anew, so that one order holds for all time.
func (b *Book) changed(s Settings, at, horizon schema.UnixMilli) *Book {
	next, inForce, passed := &Book{CopyAll: s.CopyAll}, map[string]int{}, 0
	for place, r := range slices.Backward(b.Rules) {
		if r.Through == Forever {
			inForce[textOf(r.Rule)] = place
		}
	}
	endUpTo := func(place int) {
		for ; passed < place; passed++ {
			ended := *b.Rules[passed]
			if ended.Through = min(ended.Through, at); ended.Through > max(ended.After, horizon) {
				next.Rules = append(next.Rules, &ended)
			}
		}
	}
	for _, r := range s.Rules {
		if place, found := inForce[textOf(r)]; found && place >= passed {
			endUpTo(place)
			next.Rules, passed = append(next.Rules, b.Rules[place]), place+1
		} else {
			next.Rules = append(next.Rules, &Timed{Rule: r, After: at, Through: Forever})
		}
	}
	endUpTo(len(b.Rules))
	return next
}

// of returns the rules that name a metric, for the times in which no earlier one takes all its series.
// One that only goes on where its like ended is joined to that.
func (b *Book) of(id schema.MetricID, descriptor schema.Descriptor) (rules []*Timed) {
	b.Picker.Lock()
	named := b.Picker.Metric(id, descriptor).Named
	b.Picker.Unlock()
	var pieces, whole []Timed
	for _, place := range named {
		own := []Timed{*b.Rules[place]}
		for _, earlier := range whole {
			own = outside(own, earlier)
		}
		if pieces = append(pieces, own...); len(b.Rules[place].Match) == 0 {
			whole = append(whole, own...)
		}
	}
	slices.SortStableFunc(pieces, func(a, b Timed) int { return cmp.Compare(a.After, b.After) })
	lastOfShape := map[string]*Timed{}
	for _, r := range pieces {
		r.Metrics = nil
		if shape := textOf(r.Rule); lastOfShape[shape] != nil && lastOfShape[shape].Through == r.After && len(r.Match) == 0 {
			lastOfShape[shape].Through = r.Through
		} else {
			rules, lastOfShape[shape] = append(rules, &r), &r
		}
	}
	return rules
}

// outside returns what some rules have of the time before and after another's.
func outside(rules []Timed, other Timed) (left []Timed) {
	for _, r := range rules {
		left = append(left, Timed{r.Rule, r.After, min(r.Through, other.After)}, Timed{r.Rule, max(r.After, other.Through), r.Through})
	}
	return slices.DeleteFunc(left, func(r Timed) bool { return r.After >= r.Through })
}
