package ingester

import (
	"context"
	"time"

	promstorage "github.com/prometheus/prometheus/storage"

	"gitlab.com/gaugehouse/gaugehouse/ingester/entry"
	"gitlab.com/gaugehouse/gaugehouse/ingester/remotewrite"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// WriteRemote is Write for the uncompressed body of a remote-write request.
func (s *Service) WriteRemote(ctx context.Context, project schema.Project, version remotewrite.Version, request []byte) (remotewrite.Result, error) {
	scratch := entryBuffers.Get().(*[]byte)
	defer entryBuffers.Put(scratch)
	var result remotewrite.Result
	err := decode(ctx, s.remote, func(decoder *remotewrite.Decoder) (err error) {
		*scratch, result, err = decoder.Decode((*scratch)[:0], request, version, s.target(project), time.Now())
		return err
	})
	if err == nil {
		err = s.store(result.Header, *scratch)
	}
	if err != nil {
		return remotewrite.Result{}, err
	}
	s.meter.observeWrite(result.Written.Points(), result.Rejected)
	return result, nil
}

// Appendable writes to one project in Prometheus's model. Its series are those
// that remote write gives the same labels, and no replica is left out.
type Appendable struct {
	service *Service
	project schema.Project
}

// Appendable returns a project as Prometheus's storage.AppendableV2.
func (s *Service) Appendable(project schema.Project) Appendable { return Appendable{s, project} }

// AppenderV2 implements storage.AppendableV2.
func (a Appendable) AppenderV2(context.Context) promstorage.AppenderV2 {
	s := a.service
	return remotewrite.NewAppender(s.target(a.project), func(header entry.Header, encoded []byte, written remotewrite.Written) error {
		if err := s.store(header, encoded); err != nil {
			return err
		}
		s.meter.observeWrite(written.Points(), 0)
		return nil
	})
}
