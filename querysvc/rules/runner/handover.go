package runner

// handOver moves the state of each old rule to a fresh one of the same project,
// name and labels: in the same group if there is one, and otherwise in any.
func handOver(old, fresh []*group) {
	type identity struct {
		group Key
		rule  string
	}
	for _, scope := range []func(Key) Key{
		func(k Key) Key { return k },
		func(k Key) Key { return Key{Project: k.Project} },
	} {
		donors := map[identity][]*rule{}
		for _, g := range old {
			for _, r := range g.rules {
				if id := (identity{scope(g.key), r.identity()}); !r.handedOver {
					donors[id] = append(donors[id], r)
				}
			}
		}
		for _, g := range fresh {
			for _, r := range g.rules {
				if id := (identity{scope(g.key), r.identity()}); !r.inherited && len(donors[id]) > 0 {
					r.inherit(donors[id][0])
					donors[id] = donors[id][1:]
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
