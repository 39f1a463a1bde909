package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// A slow link may take as long as it needs, but a silent one is given up. A
// caching registry can be silent while it fetches the tarball itself.
const stallTimeout = 2 * time.Minute

// download returns the release's tarball from the user's npm registry.
func (f fetcher) download(ctx context.Context) (io.ReadCloser, error) {
	reg, err := npmRegistry(f.release.scope)
	if err != nil {
		return nil, err
	}
	target := reg.url.JoinPath(f.release.tarball())
	ctx, cancel := context.WithCancelCause(ctx)
	d := &transfer{
		ctx:    ctx,
		cancel: cancel,
		// Credentials can be in the user, the path or the query.
		source: target.Scheme + "://" + target.Host,
		stall:  f.stall,
		timer: time.AfterFunc(f.stall, func() {
			cancel(fmt.Errorf("stalled: nothing received for %s", f.stall))
		}),
	}
	f.say(fmt.Sprintf("Downloading the ClickHouse library (%s, once only) from %s", f.release.id(), d.source))
	body, length, err := get(ctx, target, reg.token)
	if err != nil {
		defer d.stop()
		return nil, d.explain(err)
	}
	d.body, d.bar = body, newBar(f.progress, length)
	return d, nil
}

func get(ctx context.Context, target *url.URL, token string) (body io.ReadCloser, length int64, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, 0, err
	}
	// The checksum is of the gzipped bytes, so the transport must not decode them.
	req.Header.Set("Accept-Encoding", "identity")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, 0, err
	}
	if resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, 0, fmt.Errorf("the registry answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return resp.Body, resp.ContentLength, nil
}

// A transfer is a response body that shows its progress and fails if it stalls.
type transfer struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	source string
	stall  time.Duration
	timer  *time.Timer
	body   io.ReadCloser
	bar    *progressbar.ProgressBar
}

func (d *transfer) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.timer.Reset(d.stall)
	_ = d.bar.Add(n)
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		_ = d.bar.Finish()
	default:
		_ = d.bar.Exit()
		err = d.explain(err)
	}
	return n, err
}

func (d *transfer) Close() error {
	d.stop()
	return d.body.Close()
}

func (d *transfer) stop() {
	d.timer.Stop()
	d.cancel(nil)
}

// explain names the cause of err without the full URL.
func (d *transfer) explain(err error) error {
	if cause := context.Cause(d.ctx); cause != nil {
		err = cause
	} else if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Errorf("download from %s: %w", d.source, err)
}

// newBar draws only on a terminal: redrawing would litter a log.
func newBar(w io.Writer, size int64) *progressbar.ProgressBar {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return progressbar.DefaultBytesSilent(size)
	}
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(w),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionOnCompletion(func() { _, _ = fmt.Fprintln(w) }),
	)
}
