package batch

import (
	"bytes"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// owner is a project as of one delete generation. Nothing in the dictionary is
// shared between owners, so not even colliding ids could mix their data.
type owner struct {
	project    string
	generation uint32
}

type project struct {
	name        schema.Project
	isStaged    bool
	isDescribed bool
}

type metric struct {
	owner      uint32
	id         schema.MetricID
	kind       schema.MetricType
	descriptor schema.Descriptor
	// seen is the latest time of the entry that the descriptor came from.
	seen schema.UnixMilli
}

type metricKey struct {
	owner uint64
	id    schema.MetricID
}

type setKey struct {
	owner uint64
	id    schema.SetID
}

// dictionary numbers what the entries of a batch name.
type dictionary struct {
	owners          []owner
	ownerOf         map[owner]uint32
	projects        []project // by owner
	sets            []entry.NamedSet
	setOf           map[setKey]uint32
	lastSets        [][]uint32 // by owner
	metrics         []metric
	metricOf        map[metricKey]uint32
	bounds          [][]float64
	boundsOf        map[string]uint32
	dictionaryBytes int
}

const dictionaryOverhead = 128

func newDictionary() dictionary {
	return dictionary{
		ownerOf: map[owner]uint32{}, setOf: map[setKey]uint32{}, metricOf: map[metricKey]uint32{},
		bounds: [][]float64{nil}, boundsOf: map[string]uint32{"": 0},
	}
}

func (d *dictionary) owner(header entry.Header) uint32 {
	key := owner{header.Project.String(), header.Generation}
	index, found := d.ownerOf[key]
	if !found {
		index = uint32(len(d.owners))
		d.ownerOf[key] = index
		d.owners, d.lastSets = append(d.owners, key), append(d.lastSets, nil)
		d.projects = append(d.projects, project{name: header.Project, isStaged: header.Project.Side().IsStaged()})
	}
	return index
}

func (d *dictionary) isStaged(metric uint32) bool {
	return d.projects[d.metrics[metric].owner].isStaged
}

// setsOf numbers an entry's sets, and is valid until the owner's next. It first
// tries the number that the entry before had in the same place, since most senders keep their order.
func (d *dictionary) setsOf(owner uint32, sets []entry.NamedSet) []uint32 {
	numbers := d.lastSets[owner]
	for i, set := range sets {
		if i == len(numbers) {
			numbers = append(numbers, d.set(owner, set))
		} else if d.sets[numbers[i]].ID != set.ID {
			numbers[i] = d.set(owner, set)
		}
	}
	d.lastSets[owner] = numbers
	return numbers
}

func (d *dictionary) set(owner uint32, set entry.NamedSet) uint32 {
	key := setKey{uint64(owner), set.ID}
	index, found := d.setOf[key]
	if !found {
		index = uint32(len(d.sets))
		d.setOf[key] = index
		d.sets = append(d.sets, entry.NamedSet{ID: set.ID, Set: bytes.Clone(set.Set)})
		d.dictionaryBytes += 2*len(set.Set) + dictionaryOverhead
	}
	return index
}

func (d *dictionary) metric(owner uint32, descriptor schema.Descriptor, seen schema.UnixMilli) uint32 {
	key := metricKey{uint64(owner), descriptor.ID()}
	index, found := d.metricOf[key]
	if !found {
		index = uint32(len(d.metrics))
		d.metricOf[key] = index
		d.metrics = append(d.metrics, metric{owner: owner, id: key.id, kind: descriptor.Type()})
		d.dictionaryBytes += 2*len(descriptor) + dictionaryOverhead
	}
	if m := &d.metrics[index]; !found || seen >= m.seen {
		m.descriptor, m.seen = append(m.descriptor[:0], descriptor...), seen
	}
	return index
}
