package lake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"gitlab.com/gaugehouse/gaugehouse/schema"
)

const (
	dataFolder     = "data/"
	metadataFolder = "metadata/"
	hintName       = metadataFolder + "version-hint.text"
)

// state is a table as a commit left it. It never changes.
type state struct {
	// version is 0 for a table that does not exist.
	version            int
	uuid               string
	snapshot, sequence int64
	updated            time.Time
	manifestList       string
	// files are in the order of their hours.
	files []File
	// Each day has a manifest, so that a commit writes little of a long table. After a move they are of no use.
	manifests map[schema.Day]iceberg.ManifestFile
	hasMoved  bool
}

func (t *table) keyIn(folder, location string) string { return t.key(folder + path.Base(location)) }

func (t *table) metadataKey(version int) string {
	return t.key(fmt.Sprintf("%sv%d.metadata.json", metadataFolder, version))
}

// keys returns those of the state's files, each after all that it names.
func (t *table) keys(s *state) (keys []string) {
	if s.version == 0 {
		return nil
	}
	for _, f := range s.files {
		keys = append(keys, f.Key)
	}
	for _, manifest := range s.manifests {
		keys = append(keys, t.keyIn(metadataFolder, manifest.FilePath()))
	}
	return append(keys, s.manifestList, t.metadataKey(s.version))
}

// latestVersion takes the names in the folder of metadata.
func latestVersion(names []string) (latest int) {
	for _, name := range names {
		if digits, found := strings.CutSuffix(strings.TrimPrefix(name, "v"), ".metadata.json"); found {
			version, _ := strconv.Atoi(digits)
			latest = max(latest, version)
		}
	}
	return latest
}

// read returns the table's state, from the store if it is not in memory. The caller has the table's turn.
func (l *Lake) read(ctx context.Context, t *table) (*state, error) {
	if s := t.state.Load(); s != nil {
		return s, nil
	}
	names, err := l.list(ctx, t.key(metadataFolder))
	if err != nil {
		return nil, err
	}
	s := &state{version: latestVersion(names)}
	if s.version == 0 {
		if names, err = l.list(ctx, t.key(dataFolder)); err != nil || len(names) > 0 {
			return nil, cmp.Or(err, fmt.Errorf("%s has data files but no metadata: restore that, or remove the folder", l.Location(t.project)))
		}
	} else {
		if err := l.readSnapshot(ctx, t, s); err != nil {
			return nil, fmt.Errorf("read version %d of the lake's table %s: %w", s.version, t.project, err)
		}
		hint, err := l.readAll(ctx, t.key(hintName))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		t.unsure = s.hasMoved || string(hint) != strconv.Itoa(s.version)
	}
	t.version, t.isTidy = max(t.version, s.version), false
	t.state.Store(s)
	return s, nil
}

func (l *Lake) readSnapshot(ctx context.Context, t *table, s *state) error {
	content, err := l.readAll(ctx, t.metadataKey(s.version))
	if err != nil {
		return err
	}
	var m metadata
	if err := json.Unmarshal(content, &m); err != nil {
		return err
	}
	if owner := m.Properties[projectProperty]; owner != t.project.String() || len(m.Snapshots) != 1 || m.Snapshots[0].ID != m.CurrentSnapshot {
		return fmt.Errorf("another program has written it, or it is that of another project (%q)", owner)
	}
	s.uuid, s.snapshot, s.sequence, s.updated = m.UUID, m.CurrentSnapshot, m.LastSequence, time.UnixMilli(m.LastUpdated)
	s.manifestList, s.hasMoved = t.keyIn(metadataFolder, m.Snapshots[0].ManifestList), m.Location != l.Location(t.project)
	if content, err = l.readAll(ctx, s.manifestList); err != nil {
		return err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(content))
	if err != nil {
		return err
	}
	days := make([][]File, len(manifests))
	var group errgroup.Group
	group.SetLimit(parallelReads)
	for i, manifest := range manifests {
		group.Go(func() error {
			content, err := l.readAll(ctx, t.keyIn(metadataFolder, manifest.FilePath()))
			if err == nil {
				days[i], err = decodeManifest(t, manifest, content)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.manifests, s.files = map[schema.Day]iceberg.ManifestFile{}, slices.Concat(days...)
	for i, files := range days {
		if len(files) > 0 {
			s.manifests[files[0].hour().Day()] = manifests[i]
		}
	}
	sortByHour(s.files)
	return nil
}

// ErrOvertaken says that a change was not made, as another had replaced one of its files.
var ErrOvertaken = errors.New("another change has replaced a file that this one read")

// successor returns the next state but for its manifests, and lacks those of the days that change.
func (s *state) successor(added, removed []File) (*state, error) {
	next := &state{
		uuid: cmp.Or(s.uuid, uuid.NewString()), snapshot: rand.Int64() | 1, sequence: s.sequence + 1,
		updated: time.Now(), manifests: map[schema.Day]iceberg.ManifestFile{},
	}
	if !s.hasMoved {
		maps.Copy(next.manifests, s.manifests)
	}
	gone := map[string]bool{}
	for _, f := range removed {
		gone[f.Key] = true
		delete(next.manifests, f.hour().Day())
	}
	if next.files = slices.DeleteFunc(slices.Clone(s.files), func(f File) bool { return gone[f.Key] }); len(next.files)+len(gone) != len(s.files) {
		return nil, ErrOvertaken
	}
	for _, f := range added {
		f.snapshot, f.sequence = next.snapshot, next.sequence
		next.files = append(next.files, f)
		delete(next.manifests, f.hour().Day())
	}
	sortByHour(next.files)
	return next, nil
}

// commit makes a new version, which reads see once it returns. The caller has the table's turn.
func (l *Lake) commit(ctx context.Context, t *table, operation string, added, removed []File) error {
	s, err := l.read(ctx, t)
	if err != nil || len(added)+len(removed) == 0 && !t.unsure {
		return err
	}
	next, err := s.successor(added, removed)
	if err != nil {
		return err
	}
	t.isTidy = false
	if err := l.writeManifests(ctx, t, next); err != nil {
		return err
	}
	content, err := json.Marshal(l.metadataOf(t.project, next, operation))
	if err != nil {
		return err
	}
	t.version, t.unsure = t.version+1, true
	next.version = t.version
	if err := l.put(ctx, t.metadataKey(next.version), content, false); errors.Is(err, fs.ErrExist) {
		return t.forget()
	} else if err != nil {
		return err
	}
	t.state.Store(next)
	err = l.put(ctx, t.key(hintName), []byte(strconv.Itoa(next.version)), true)
	t.unsure = err != nil
	return err
}

// forget makes the next use read the table again.
func (t *table) forget() error {
	t.state.Store(nil)
	return fmt.Errorf("another process has written the lake's table %s: each server needs a lake of its own", t.project)
}

func (l *Lake) writeManifests(ctx context.Context, t *table, s *state) error {
	var all []iceberg.ManifestFile
	var days []schema.Day
	for rest := s.files; len(rest) > 0; {
		day, end := rest[0].hour().Day(), 1
		for end < len(rest) && rest[end].hour().Day() == day {
			end++
		}
		manifest, found := s.manifests[day]
		if !found {
			key := t.key(metadataFolder + uuid.NewString() + "-m0.avro")
			var content []byte
			var err error
			if manifest, content, err = l.encodeManifest(key, s, rest[:end]); err != nil {
				return err
			}
			if err := l.put(ctx, key, content, true); err != nil {
				return err
			}
		}
		all, days, rest = append(all, manifest), append(days, day), rest[end:]
	}
	var list bytes.Buffer
	if err := iceberg.WriteManifestList(formatVersion, &list, s.snapshot, nil, &s.sequence, 0, all); err != nil {
		return err
	}
	// Only the list gives new manifests their sequence numbers, which later lists must repeat.
	all, err := iceberg.ReadManifestList(bytes.NewReader(list.Bytes()))
	if err != nil {
		return err
	}
	for i, day := range days {
		s.manifests[day] = all[i]
	}
	s.manifestList = t.key(fmt.Sprintf("%ssnap-%d-1-%s.avro", metadataFolder, s.snapshot, uuid.NewString()))
	return l.put(ctx, s.manifestList, list.Bytes(), true)
}
