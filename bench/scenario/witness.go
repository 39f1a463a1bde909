package scenario

import (
	"context"
	"fmt"
	"slices"

	"gitlab.com/gaugehouse/gaugehouse/bench/query"
	"gitlab.com/gaugehouse/gaugehouse/bench/system"
)

// witness is an answer in PromQL that is kept to be compared.
type witness struct {
	try     query.Try
	figures []Figure // that a difference voids
}

func (t *trial) witness(tries []query.Try, figures ...Figure) {
	for _, try := range tries {
		t.witnesses = append(t.witnesses, witness{try, figures})
	}
}

// crossCheck keeps Gaugehouse's answers, and compares them when it is Prometheus's turn.
func (t *trial) crossCheck(ctx context.Context) {
	if t.ours() {
		t.unconfirmed = t.witnesses
	}
	if t.system.Kind != system.Prometheus || len(t.unconfirmed) == 0 {
		return
	}
	t.logf("comparing %d of Gaugehouse's answers", len(t.unconfirmed))
	ours := Subject{t.variant, system.Gaugehouse}
	for _, w := range t.unconfirmed {
		if t.results.Failed(ours, w.figures[0]) {
			continue
		}
		if err := t.confirm(ctx, w.try); err != nil {
			t.fail(ours, err, w.figures...)
		}
	}
}

// confirm asks Prometheus only what it has not been asked.
func (t *trial) confirm(ctx context.Context, try query.Try) error {
	if i := slices.IndexFunc(t.witnesses, func(w witness) bool { return w.try.SameQuestion(try) }); i >= 0 {
		return try.Equals(t.witnesses[i].try)
	}
	reference, err := try.Repeat(ctx, t.promQL())
	if err != nil {
		return fmt.Errorf("no answer from Prometheus to compare with: %w", err)
	}
	return try.Equals(reference)
}
