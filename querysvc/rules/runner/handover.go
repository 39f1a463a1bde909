package runner

// handOver moves the state of each old rule to a fresh one of the same project,
// name and labels. It prefers one with the same query, and then one in the same group.
func handOver(old, fresh []*group) {
	type match struct {
		group       Key
		rule, query string
	}
	for _, same := range []struct{ query, group bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		matchOf := func(r *rule) match {
			m := match{group: Key{Project: r.group.key.Project}, rule: r.identity()}
			if same.group {
				m.group = r.group.key
			}
			if same.query {
				m.query = r.Text
			}
			return m
		}
		donors := map[match][]*rule{}
		for _, g := range old {
			for _, r := range g.rules {
				if m := matchOf(r); !r.handedOver {
					donors[m] = append(donors[m], r)
				}
			}
		}
		for _, g := range fresh {
			for _, r := range g.rules {
				if m := matchOf(r); !r.inherited && len(donors[m]) > 0 {
					r.inherit(donors[m][0])
					donors[m] = donors[m][1:]
				}
			}
		}
	}
}

// identity is what must stay the same for a rule to keep its state.
func (r *rule) identity() string {
	return r.Record + "\x00" + r.Alert + "\x00" + r.AllLabels.String()
}

func (r *rule) inherit(donor *rule) {
	r.restore(donor.published.Load().Alerts)
	r.written, r.inherited, donor.handedOver = donor.written, true, true
}
