package ingester

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitlab.com/gaugehouse/gaugehouse/ingester/buffer"
	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// admitted is a project's entry, as parts that have their room in the buffer, and only active series.
type admitted struct {
	// header is that of the whole, but counts only the points that are left.
	header entry.Header
	parts  []part
	points int64
	// over is nil unless something was dropped.
	over    error
	dropped entry.Dropped
	// division is nil unless the project has rules.
	division *Division
}

// part is what goes to one of a project's sides.
type part struct {
	ticket  buffer.Ticket
	encoded []byte
}

func partOf(header entry.Header, encoded []byte) part {
	return part{buffer.Ticket{Header: header, Size: int64(len(encoded))}, encoded}
}

func (a *admitted) rejected() int64 { return a.dropped.Numbers + a.dropped.Distributions }

// admit is followed by store. Every write goes through both, and holds its project's fence meanwhile.
func (s *Service) admit(header entry.Header, encoded []byte, keys []entry.SeriesKey) (a admitted, err error) {
	if a.header, a.points = header, int64(len(keys)); header.Points == 0 {
		return a, nil
	}
	whole := entry.Part{Header: header, Encoded: encoded, Keys: keys}
	if s.Aggregator != nil {
		if a.division, err = s.Aggregator.Divide(whole); err != nil {
			return a, err
		}
	}
	parts := []entry.Part{whole}
	if d := a.division; d != nil {
		if parts, a.over, a.dropped = d.Parts, d.Refused, d.Dropped; d.Refused != nil {
			s.limits.Note(header.Project, limits.Refusal{Limit: limits.InvalidPoints, Message: d.Refused.Error(), Requests: 1, Points: a.rejected()})
		}
	}
	// This comes first, so that a refused request takes no places of series.
	for i := 0; err == nil && i < len(parts); i++ {
		err = s.reserve(&a, partOf(parts[i].Header, parts[i].Encoded))
	}
	for i := 0; err == nil && i < len(parts); i++ {
		if err = s.limitSeries(&a, &a.parts[i], parts[i].Keys); err == nil && parts[i].Header.Project.Side() == schema.Main {
			s.copyForLake(&a, a.parts[i])
		}
	}
	if err != nil {
		s.cancel(a.parts)
		a.division.release()
	}
	a.points, a.header.Points = a.points-a.rejected(), a.header.Points-a.rejected()
	return a, err
}

func (s *Service) reserve(a *admitted, p part) error {
	if err := s.backlog.reserve(p.ticket); err != nil {
		s.limits.Note(a.header.Project, limits.Refusal{Limit: limits.BufferFull, Message: err.Error(), Requests: 1})
		return err
	}
	a.parts = append(a.parts, p)
	return nil
}

// copyForLake may pass the tenant's limit, as the original has been admitted.
func (s *Service) copyForLake(a *admitted, original part) {
	if a.division != nil && a.division.CopyAll && original.ticket.Points > 0 {
		h := original.ticket.Header
		encoded, h := entry.Restamp(original.encoded, h, entry.Owner{Project: h.Project.At(schema.Copied), Generation: h.Generation})
		a.parts = append(a.parts, partOf(h, encoded))
		s.backlog.force(a.parts[len(a.parts)-1].ticket)
	}
}

// cancel gives back the room of parts that will not be stored.
func (s *Service) cancel(parts []part) {
	for _, p := range parts {
		if p.ticket.Points > 0 {
			s.backlog.cancel(p.ticket)
		}
	}
}

// limitSeries takes out of a part the new series for which there is no room.
func (s *Service) limitSeries(a *admitted, p *part, keys []entry.SeriesKey) error {
	project, census, limit := a.header.Project, s.census, limits.ActiveSeries
	if p.ticket.Project.Side() != schema.Main {
		census, limit = s.rawCensus, limits.RawSeries
	}
	own, shared := s.limits.ForSeries(project, limit)
	unwanted, over := census.Admit(project, keys, own, shared)
	if over == nil {
		return nil
	}
	var (
		sampled []entry.SeriesKey
		samples []string
	)
	encoded, header, dropped, err := entry.Filter(nil, p.encoded, unwanted, func(key entry.SeriesKey, series entry.Series) {
		if len(sampled) < limits.MaxSamples && !slices.Contains(sampled, key) {
			sampled, samples = append(sampled, key), append(samples, describe(series))
		}
	})
	if err != nil {
		return err
	}
	whole := p.ticket
	*p, over.Limit = partOf(header, encoded), limit
	s.backlog.exchange(whole, p.ticket)
	a.dropped.Add(dropped)
	a.over = cmp.Or(a.over, fmt.Errorf("%w: the points of new series were rejected, such as %.300s", over, samples[0]))
	s.limits.Note(project, limits.Refusal{
		Limit: over.Limit, Owner: over.Owner, Message: over.Error(), Requests: 1, Points: dropped.Numbers + dropped.Distributions, Samples: samples,
	})
	return nil
}

// describe puts a series' own attributes before its resource's, as the end may be cut off.
func describe(series entry.Series) string {
	const enough = 1 << 10
	var attributes []byte
	for _, set := range []schema.Set{series.Attributes, series.Resource} {
		for key, value := range set.All() {
			if len(attributes) < enough {
				attributes = fmt.Appendf(attributes, ", %.100s=%.100q", key, value)
			}
		}
	}
	return fmt.Sprintf("%.200s{%s}", series.Metric.Metric().Name, strings.TrimPrefix(string(attributes), ", "))
}

// store puts the parts on disk, and then where reads find them.
func (s *Service) store(a *admitted) error {
	defer a.division.release()
	for i, p := range a.parts {
		if p.ticket.Points == 0 {
			continue
		}
		if err := s.storePart(p, a.division); err != nil {
			s.cancel(a.parts[i+1:])
			return err
		}
	}
	s.counts.observeWrite(a.points, a.rejected())
	return nil
}

func (s *Service) storePart(p part, d *Division) error {
	if err := s.append(p.ticket, p.encoded); err != nil {
		s.limits.Note(p.ticket.Project.Owner(), limits.Refusal{Limit: limits.BufferFull, Message: "the buffer could not be written", Requests: 1})
		return err
	}
	if d != nil {
		if err := d.Stored(p.ticket.Header, p.encoded); err != nil {
			return err
		}
	}
	if p.ticket.Project.Side().IsStaged() {
		return nil
	}
	return s.hot.Add(p.encoded)
}

// ActiveSeries counts those of a project and of its tenant.
func (s *Service) ActiveSeries(project schema.Project) (own, shared int64) {
	return s.active.Count(project)
}

// RawSeries does the same for the raw series of aggregated metrics.
func (s *Service) RawSeries(project schema.Project) (own, shared int64) {
	return s.activeRaw.Count(project)
}
