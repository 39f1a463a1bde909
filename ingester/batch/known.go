package batch

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/zeebo/xxh3"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	// maxKnown bounds the cache at a few hundred megabytes.
	maxKnown = 8 << 20
	// A day that no point has touched for this long is over, or its backfill is.
	knownIdle = time.Hour
)

// Known is the series cache: which metadata ClickHouse has for each day.
// Forgetting costs only a second copy of a row, which a merge removes.
type Known struct {
	// seed keeps a sender from making its keys collide with another's.
	seed    uint64
	days    map[schema.Day]*knownDay
	scratch []byte
}

type knownDay struct {
	used  time.Time
	facts map[xxh3.Uint128]fact
}

// fact is what was written for a metric, a family, a resource or a series.
type fact struct {
	// earliest is a resource's first millisecond of the day.
	earliest int32
	traits   schema.Traits
	// form is the decimal form that a series last used.
	form schema.Form
}

// NewKnown returns an empty cache.
func NewKnown() *Known {
	return &Known{seed: rand.Uint64(), days: map[schema.Day]*knownDay{}}
}

// Forget empties the cache.
func (k *Known) Forget() { clear(k.days) }

// Len counts the metrics, resources and series of all days.
func (k *Known) Len() (total int) {
	for _, day := range k.days {
		total += len(day.facts)
	}
	return total
}

func (k *Known) trim(now time.Time) {
	for number, day := range k.days {
		if now.Sub(day.used) > knownIdle {
			delete(k.days, number)
		}
	}
	if k.Len() > maxKnown {
		k.Forget()
	}
}

func (k *Known) day(number schema.Day, now time.Time) map[xxh3.Uint128]fact {
	day := k.days[number]
	if day == nil {
		day = &knownDay{facts: map[xxh3.Uint128]fact{}}
		k.days[number] = day
	}
	day.used = now
	return day.facts
}

// What a key stands for.
const (
	metricFact = iota
	resourceFact
	seriesFact
	familyFact
)

func (k *Known) key(what byte, o *owner, text []byte, ids ...uint64) xxh3.Uint128 {
	b := binary.LittleEndian.AppendUint32(append(k.scratch[:0], what), o.generation)
	for _, id := range ids {
		b = binary.LittleEndian.AppendUint64(b, id)
	}
	k.scratch = append(append(append(b, o.project...), 0), text...)
	return xxh3.Hash128Seed(k.scratch, k.seed)
}
