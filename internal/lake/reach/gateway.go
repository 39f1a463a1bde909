package reach

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"gitlab.com/gaugehouse/gaugehouse/internal/lake"
)

// Gateway serves files of a lake on loopback, to be read only. Each statement gets a secret
// path to its own files, which ends with it, so whatever ClickHouse logs of that is of no use.
type Gateway struct {
	store  lake.Store
	server *http.Server
	// listen returns the address. It runs when the first statement needs it.
	listen func() (string, error)
	// grants maps a secret to the sizes of its files, by key.
	grants sync.Map
}

// NewGateway returns one that the caller must close.
func NewGateway(store lake.Store) *Gateway {
	g := &Gateway{store: store}
	g.server = &http.Server{Handler: http.HandlerFunc(g.serve), ReadHeaderTimeout: time.Minute}
	g.listen = sync.OnceValues(func() (string, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", fmt.Errorf("open the lake's gateway: %w", err)
		}
		go func() { _ = g.server.Serve(listener) }() // It returns at Close.
		return listener.Addr().String(), nil
	})
	return g
}

// Close cuts off any reads.
func (g *Gateway) Close() error { return g.server.Close() }

func (g *Gateway) grant(files []lake.File) (folder string, revoke func(), err error) {
	address, err := g.listen()
	if err != nil {
		return "", nil, err
	}
	secret, sizes := rand.Text(), make(map[string]int64, len(files))
	for _, f := range files {
		sizes[f.Key] = f.Bytes
	}
	g.grants.Store(secret, sizes)
	return "http://" + address + "/" + secret, func() { g.grants.Delete(secret) }, nil
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) {
	secret, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	granted, _ := g.grants.Load(secret)
	sizes, _ := granted.(map[string]int64)
	size, isGranted := sizes[key]
	if !isGranted || r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	first, last, status := int64(0), size-1, http.StatusOK
	if wanted := r.Header.Get("Range"); wanted != "" {
		read, _ := fmt.Sscanf(wanted, "bytes=%d-%d", &first, &last) // The end may be left open.
		if last, status = min(last, size-1), http.StatusPartialContent; read == 0 || first < 0 || first > last {
			w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
			return
		}
	}
	body, length := io.ReadCloser(http.NoBody), last-first+1
	if r.Method == http.MethodGet {
		var err error
		if body, err = g.store.Get(r.Context(), key, first, length); err != nil {
			http.Error(w, "the lake is unavailable: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer func() { _ = body.Close() }()
	}
	w.Header().Set("Accept-Ranges", "bytes")
	w.Header().Set("Content-Type", "application/octet-stream")
	if w.Header().Set("Content-Length", strconv.FormatInt(length, 10)); status == http.StatusPartialContent {
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, size))
	}
	w.WriteHeader(status)
	_, _ = io.Copy(w, body) // A body that falls short of its length breaks the connection.
}
