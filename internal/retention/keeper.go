package retention

import (
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/model"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// These map a scope to JSON.
const (
	grantedKind control.Kind = "retention-granted"
	chosenKind  control.Kind = "retention-chosen"
	// fileKind has the file's entries as they were last audited.
	fileKind control.Kind = "retention-file"
	diskKind control.Kind = "retention-disk"
)

const setAction = "retention.set"

var firstDay = (-schema.QueryLimit).Hour().Day()

// onDisk is how a project's stored data stands.
type onDisk struct {
	// Kept is what expiry goes by, until Next has been in force for the grace period from the uptime Since.
	Kept  Policy        `json:"kept"`
	Next  Policy        `json:"next,omitzero"`
	Since time.Duration `json:"since,omitempty"`
	// The rollups of the days before Whole are final, and the points of those before Freed are gone.
	Whole schema.Day `json:"whole"`
	Freed schema.Day `json:"freed"`
}

// Keeper holds the policies in force. Asking for one takes no lock.
type Keeper struct {
	rules atomic.Pointer[rules]
	// pinned are the rules by which data is being removed. Until that is done, nothing they refuse may be written.
	pinned atomic.Pointer[rules]
	// disk maps a schema.Project to its onDisk.
	disk sync.Map

	// replacing is held to replace rules, and to use audited. The store's watchers take it.
	replacing sync.Mutex
	audited   Settings
	// changing is held from reading a setting to storing its change.
	changing sync.Mutex
	store    *control.Store
}

// NewKeeper takes the server's own policy and the file's entries.
func NewKeeper(server Policy, file Settings, noRollups bool) *Keeper {
	k := &Keeper{audited: Settings{}}
	k.rules.Store(&rules{server: server, file: file, noRollups: noRollups})
	return k
}

func (k *Keeper) replace(change func(*rules)) {
	k.replacing.Lock()
	defer k.replacing.Unlock()
	next := *k.rules.Load()
	change(&next)
	k.rules.Store(&next)
}

// Follow takes the rest from the control state, now and as it changes.
func (k *Keeper) Follow(store *control.Store) {
	k.changing.Lock()
	defer k.changing.Unlock()
	k.store = store
	for kind, layer := range map[control.Kind]func(*rules) *Settings{
		grantedKind: func(r *rules) *Settings { return &r.granted },
		chosenKind:  func(r *rules) *Settings { return &r.chosen },
		fileKind:    func(*rules) *Settings { return &k.audited },
	} {
		watch(store, kind, func(scope gatekeeper.Scope, policy Policy) {
			k.replace(func(r *rules) { *layer(r) = layer(r).with(scope, policy) })
		})
	}
	watch(store, diskKind, func(scope gatekeeper.Scope, state onDisk) { k.disk.Store(projectOf(scope), state) })
}

// watch gives a deleted value as the zero one.
func watch[T any](store *control.Store, kind control.Kind, changed func(gatekeeper.Scope, T)) {
	store.Watch(kind, func(key, text string) {
		var (
			scope gatekeeper.Scope
			value T
		)
		if scope.UnmarshalText([]byte(key)) == nil && (text == "" || json.Unmarshal([]byte(text), &value) == nil) {
			changed(scope, value)
		}
	})
}

// put deletes the key for a zero value.
func put[T comparable](store *control.Store, kind control.Kind, scope gatekeeper.Scope, value T) {
	var text []byte
	if value != *new(T) {
		text, _ = json.Marshal(value) // It holds only numbers and times.
	}
	store.Swap(kind, scope.String(), string(text))
}

func (s Settings) with(scope gatekeeper.Scope, policy Policy) Settings {
	changed := Settings{}
	maps.Copy(changed, s)
	if changed[scope] = policy; policy == (Policy{}) {
		delete(changed, scope)
	}
	return changed
}

func projectOf(s gatekeeper.Scope) schema.Project {
	return schema.Project{Tenant: schema.Tenant(s.Group), Name: s.Project}
}

// Configure puts the file's entries in force.
func (k *Keeper) Configure(file Settings) {
	k.replace(func(r *rules) { r.file = file })
	k.AuditFile()
}

// AuditFile records how the file's entries differ from the last. It reports false, and does nothing, while those cannot be known.
func (k *Keeper) AuditFile() bool {
	k.changing.Lock()
	defer k.changing.Unlock()
	if k.store == nil || !k.store.Informed() {
		return false
	}
	k.replacing.Lock()
	before, now := k.audited, k.rules.Load().file
	k.replacing.Unlock()
	either := Settings{}
	maps.Copy(either, before)
	maps.Copy(either, now)
	for scope := range either {
		if before[scope] != now[scope] {
			k.record("server", scope, fmt.Sprintf("in the configuration file, from %s to %s", before[scope], now[scope]))
			put(k.store, fileKind, scope, now[scope])
		}
	}
	return true
}

func (k *Keeper) record(by string, scope gatekeeper.Scope, detail string) {
	k.store.Record(control.Event{Caller: by, Action: setAction, Scopes: []string{scope.String()}, Detail: detail})
}

// Of returns a project's policy.
func (k *Keeper) Of(project schema.Project) Policy {
	policy, _ := k.rules.Load().resolve(gatekeeper.ScopeOf(project))
	return policy
}

// Horizons returns what a project may read, and write, at some time.
func (k *Keeper) Horizons(project schema.Project, now time.Time) schema.Horizons {
	current, scope := k.rules.Load(), gatekeeper.ScopeOf(project)
	policy, _ := current.resolve(scope)
	if pinned := k.pinned.Load(); pinned != nil && pinned != current {
		earlier, _ := pinned.resolve(scope)
		policy.Points = min(policy.Points, earlier.Points)
	}
	return schema.Horizons{Points: max(ago(now, policy.Points), k.FirstWholeDay(project).FirstHour().Start()), Rollups: ago(now, policy.Rollups)}
}

// Earliest returns the first time that can be read, or that lengthening the retention could bring back.
func (k *Keeper) Earliest(project schema.Project, now time.Time) schema.UnixMilli {
	kept := k.onDisk(project).Kept
	return min(k.Horizons(project, now).Earliest(), ago(now, max(kept.Points, kept.Rollups)))
}

func ago(now time.Time, length model.Duration) schema.UnixMilli {
	return schema.UnixMilli(now.UnixMilli() - time.Duration(length).Milliseconds())
}

// FirstWholeDay returns the first from which none of a project's points have been dropped while its rollups were kept.
func (k *Keeper) FirstWholeDay(project schema.Project) schema.Day { return k.onDisk(project).Whole }

// onDisk keeps everything of a project that expiry has not met.
func (k *Keeper) onDisk(project schema.Project) onDisk {
	if state, found := k.disk.Load(project); found && state.(onDisk).Kept.Points != 0 {
		return state.(onDisk)
	}
	return onDisk{Kept: Policy{longest, longest}, Whole: firstDay, Freed: firstDay}
}

// changeOnDisk is for the expirer, which alone calls it.
func (k *Keeper) changeOnDisk(project schema.Project, change func(*onDisk)) {
	state := k.onDisk(project)
	change(&state)
	put(k.store, diskKind, gatekeeper.ScopeOf(project), state)
}

// pin returns the rules in force, which writes then keep to until unpin.
func (k *Keeper) pin() *rules {
	k.replacing.Lock()
	defer k.replacing.Unlock()
	k.pinned.Store(k.rules.Load())
	return k.pinned.Load()
}

func (k *Keeper) unpin() { k.pinned.Store(nil) }
