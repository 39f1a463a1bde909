// Package peer carries the calls between the roles of a cluster, as CBOR over mutual TLS.
//
// Each call also carries the control state that the other side may lack, both ways. So its handler knows all that
// the caller knew, and the caller then knows all that the handler did.
package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/singleflight"

	"gitlab.com/gaugehouse/gaugehouse/internal/control"
)

const (
	// A call may take any time while its peer answers probes, which begin after slowAfter.
	slowAfter    = time.Second
	probeTimeout = 3 * time.Second
	probePath    = "/alive"
	// maxCalls bounds what a slow peer can make a process hold: the calls under way, and those of each lane.
	maxCalls = 2048
)

// Config is what a Network runs with.
type Config struct {
	TLS     *tls.Config
	Control *control.Store
	// DNSServer is empty for the system's.
	DNSServer  string
	Registerer prometheus.Registerer
}

// Network is one process's way to the others.
type Network struct {
	Config
	// Transport is for requests that are passed on as they are.
	Transport *http.Transport
	peers     sync.Map // of string to *Peer
	calls     *prometheus.CounterVec
}

// NewNetwork connects to nothing yet.
func NewNetwork(cfg Config) *Network {
	dialer := &net.Dialer{Timeout: probeTimeout}
	if cfg.DNSServer != "" {
		dialer.Resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, cfg.DNSServer)
		}}
	}
	with := promauto.With(cfg.Registerer)
	n := &Network{
		Config: cfg,
		Transport: &http.Transport{
			DialContext: dialer.DialContext, TLSClientConfig: cfg.TLS, TLSHandshakeTimeout: probeTimeout, DisableCompression: true,
			MaxIdleConnsPerHost: maxIdle, IdleConnTimeout: idleLife,
		},
		calls: with.NewCounterVec(prometheus.CounterOpts{
			Name: "gaugehouse_cluster_calls_total", Help: "Calls to other roles, by outcome.",
		}, []string{"call", "outcome"}),
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "gaugehouse_cluster_peers_down", Help: "Other roles that were wanted within a minute, and did not answer."}, func() (down float64) {
		for _, p := range n.peers.Range {
			if time.Since(time.Unix(0, p.(*Peer).failed.Load())) < time.Minute {
				down++
			}
		}
		return down
	})
	return n
}

// CloseIdle closes the connections that are not in use.
func (n *Network) CloseIdle() {
	n.Transport.CloseIdleConnections()
	for _, p := range n.peers.Range {
		p.(*Peer).idle.closeOlder(0)
	}
}

// Peer is whichever process has an address.
type Peer struct {
	Address string
	network *Network
	// failed is when it last gave no answer, in Unix nanoseconds, or 0 if it has answered since.
	failed atomic.Int64
	probes singleflight.Group
	busy   atomic.Int32
	idle   idleConns

	mutex sync.Mutex
	// heard is how far we know its control state, and told how far that run of it knows ours.
	heard, told control.Cursor
	lanes       map[any]*lane
}

// Peer returns that of an address.
func (n *Network) Peer(address string) *Peer {
	found, known := n.peers.Load(address)
	if !known {
		found, _ = n.peers.LoadOrStore(address, &Peer{Address: address, network: n, lanes: map[any]*lane{}})
	}
	return found.(*Peer)
}

// IsDown reports whether the last try got no answer, and if so has it probed now and then.
func (p *Peer) IsDown() bool {
	failed := p.failed.Load()
	if failed != 0 && time.Since(time.Unix(0, failed)) > slowAfter/4 && p.failed.CompareAndSwap(failed, time.Now().UnixNano()) {
		go p.isAlive()
	}
	return failed != 0
}

func (p *Peer) isAlive() bool {
	_, err, _ := p.probes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		_, err := p.post(ctx, probePath, nil, new(bytes.Buffer))
		p.noteAnswer(err == nil)
		return nil, err
	})
	return err == nil
}

func (p *Peer) noteAnswer(answered bool) {
	if answered {
		p.failed.Store(0)
	} else {
		p.failed.Store(time.Now().UnixNano())
		p.idle.closeOlder(0) // They may lead to a host that has gone.
	}
}

var errSilent = fmt.Errorf("no answer in %v", probeTimeout)

// Watch returns a context that also ends if the peer falls silent, as a frozen or cut-off one does.
func (p *Peer) Watch(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	watch := time.AfterFunc(slowAfter, func() {
		for p.isAlive() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(slowAfter):
			}
		}
		cancel(errSilent)
	})
	return ctx, func() {
		watch.Stop()
		cancel(nil)
	}
}

func (p *Peer) exchange(ctx context.Context, path string, body []byte, into *bytes.Buffer) (status int, err error) {
	defer p.busy.Add(-1)
	if p.busy.Add(1) > maxCalls {
		return 0, errBusy
	}
	watched, stop := p.Watch(ctx)
	defer stop()
	if status, err = p.post(watched, path, body, into); ctx.Err() == nil {
		p.noteAnswer(err == nil)
	}
	return status, err
}
