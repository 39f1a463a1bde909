package bucket

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/xml"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	// ClickHouse always sees this bucket and folder, so its records outlast a change of the real ones.
	bucketPath = "/bucket/"
	keyPrefix  = "objects/"

	// A part's files are recorded a little after they are written, so each write is followed by two rounds.
	firstRound, secondRound = 500 * time.Millisecond, 15 * time.Second
	lastRoundTimeout        = 3 * time.Second
)

var (
	validKey    = regexp.MustCompile(`^[a-z0-9]+(/[a-z0-9]+)*$`)
	accessKeyID = regexp.MustCompile(`Credential=(\w+)/`)
)

// Gateway serves ClickHouse, on loopback, as much of S3's API as a disk needs.
type Gateway struct {
	// Endpoint and AccessKey are for ClickHouse's configuration. They last as long as the gateway.
	Endpoint, AccessKey string

	remote  *Remote
	ledger  ledger
	logger  *slog.Logger
	server  *http.Server
	changed chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Open starts a gateway that keeps its files in dir. ClickHouse must not be running.
func Open(remote *Remote, dir string, logger *slog.Logger) (*Gateway, error) {
	g := &Gateway{AccessKey: rand.Text(), remote: remote, ledger: ledger{dir}, logger: logger, changed: make(chan struct{}, 1)}
	if err := g.ledger.open(); err != nil {
		return nil, err
	}
	if err := g.ledger.doomOrphans(); err != nil {
		logger.Warn("objects that a crash may have left in the bucket are not removed", "error", err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	g.Endpoint = "http://" + listener.Addr().String() + bucketPath + keyPrefix
	g.server = &http.Server{Handler: http.HandlerFunc(g.serve), ReadHeaderTimeout: time.Minute}
	var ctx context.Context
	ctx, g.stop = context.WithCancel(context.Background())
	g.running.Go(func() { _ = g.server.Serve(listener) })
	g.running.Go(func() { g.tend(ctx) })
	return g, nil
}

// Close comes after ClickHouse has stopped. What it leaves undone, the next gateway does.
func (g *Gateway) Close() {
	g.stop()
	_ = g.server.Close()
	g.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), lastRoundTimeout)
	defer cancel()
	_ = g.round(ctx)
	g.remote.transport.CloseIdleConnections()
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	caller := accessKeyID.FindStringSubmatch(r.Header.Get("Authorization"))
	key, ours := strings.CutPrefix(r.URL.Path, bucketPath+keyPrefix)
	if caller == nil || subtle.ConstantTimeCompare([]byte(caller[1]), []byte(g.AccessKey)) != 1 || !ours || !validKey.MatchString(key) {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if err := g.answer(w, r, key); err != nil {
		// ClickHouse takes a part for broken, and goes on without it, after an error that seems final.
		w.WriteHeader(http.StatusServiceUnavailable)
		_ = xml.NewEncoder(w).Encode(struct {
			XMLName       xml.Name `xml:"Error"`
			Code, Message string
		}{Code: "ServiceUnavailable", Message: err.Error()})
	}
}

func (g *Gateway) answer(w http.ResponseWriter, r *http.Request, key string) error {
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		if err := g.ledger.syncMoving(); err != nil {
			return err
		}
		if file, err := os.Open(g.ledger.path(kept, key)); err == nil {
			defer func() { _ = file.Close() }()
			http.ServeContent(w, r, "", time.Time{}, file)
			return nil
		}
		return g.forward(w, r, key)
	case r.Method == http.MethodDelete && !r.URL.Query().Has("uploadId"):
		defer g.wake()
		if err := g.ledger.doom(key); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	case r.Header.Get("X-Amz-Copy-Source") != "":
		return errors.New("objects are not copied within the object store")
	}
	defer g.wake()
	if err := g.ledger.mark(written, key); err != nil {
		return err
	}
	return g.forward(w, r, key)
}

// forward passes on only the headers that every store takes: GCS alters others, which breaks their signature.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, key string) error {
	request := g.remote.request(r.Context(), r.Method, key)
	request.URL.RawQuery = r.URL.RawQuery
	if r.ContentLength != 0 {
		request.Body, request.ContentLength = r.Body, r.ContentLength
	}
	copyHeaders(request.Header, r.Header, "Range", "Content-Type", "Content-Md5", payloadHash)
	reply, err := g.remote.send(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	copyHeaders(w.Header(), reply.Header, "Content-Length", "Content-Range", "Content-Type", "Etag", "Last-Modified")
	w.WriteHeader(reply.StatusCode)
	if _, err := io.Copy(w, reply.Body); err != nil {
		panic(http.ErrAbortHandler) // So that the body does not seem whole.
	}
	return nil
}

func copyHeaders(to, from http.Header, names ...string) {
	for _, name := range names {
		if value := from.Get(name); value != "" {
			to.Set(name, value)
		}
	}
}

func (g *Gateway) wake() {
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// tend does a round once changes pause, and more until one succeeds.
func (g *Gateway) tend(ctx context.Context) {
	due := time.NewTimer(0)
	defer due.Stop()
	for again, failing := false, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-g.changed:
			again = true
			due.Reset(firstRound)
		case <-due.C:
			err := g.round(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				g.logger.Warn("the bucket's upkeep failed, and will be tried again", "error", err)
			}
			if failing = err != nil; failing || again {
				due.Reset(secondRound)
			}
			again = false
		}
	}
}

func (g *Gateway) round(ctx context.Context) error {
	return errors.Join(g.ledger.keepIndexes(ctx, g.remote), g.ledger.deleteDoomed(ctx, g.remote))
}
