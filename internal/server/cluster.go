package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"github.com/gofrs/flock"

	"gitlab.com/gaugehouse/gaugehouse/ingester"
	"gitlab.com/gaugehouse/gaugehouse/ingester/aggregate"
	"gitlab.com/gaugehouse/gaugehouse/internal/aggregation"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/forward"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/hotread"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/lease"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/ledger"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/link"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/owner"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/peer"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/replica"
	"gitlab.com/gaugehouse/gaugehouse/internal/cluster/tally"
	"gitlab.com/gaugehouse/gaugehouse/internal/coverage"
	"gitlab.com/gaugehouse/gaugehouse/internal/stall"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ClusterConfig holds the settings of a process that has one role.
type ClusterConfig struct {
	Role              Role   `default:"all" enum:"all,collector,ingester,query,jobs" help:"Do one part of a cluster's work: collector, ingester, query or jobs."`
	ClusterSecretFile string `type:"path" placeholder:"FILE" help:"The secret that a cluster's roles share, by which they know each other and encrypt their traffic."`
	ClusterListen     string `default:"127.0.0.1:9490" help:"Address on which an ingester or the jobs answer the other roles."`
	ClusterAdvertise  string `placeholder:"HOST:PORT" help:"The address by which the other roles reach that."`
	ClusterDNSServer  string `name:"cluster-dns-server" placeholder:"HOST:PORT" help:"Resolve the other roles' names here, and not as the system does."`
}

func (c *ClusterConfig) answersPeers() bool { return c.Role == ingesterRole || c.Role == jobsRole }

func (c *Config) checkCluster() error {
	if c.Role.isAll() {
		if c.ClusterSecretFile+c.ClusterAdvertise != "" {
			return errors.New("--cluster-secret-file and --cluster-advertise need a --role")
		}
		return nil
	}
	var faults []error
	if c.ClickHouse == "" {
		faults = append(faults, errors.New("--role needs --clickhouse: the embedded one serves only its own process"))
	}
	if c.ClusterSecretFile == "" {
		faults = append(faults, errors.New("--role needs --cluster-secret-file"))
	} else if _, err := peer.ReadSecret(c.ClusterSecretFile); err != nil {
		faults = append(faults, fmt.Errorf("--cluster-secret-file: %w", err))
	}
	if c.answersPeers() && c.ClusterAdvertise == "" {
		faults = append(faults, fmt.Errorf("--role=%s needs --cluster-advertise", c.Role))
	} else if err := cluster.CheckAddress(c.ClusterAdvertise); c.answersPeers() && err != nil {
		faults = append(faults, fmt.Errorf("--cluster-advertise: %w", err))
	}
	if _, _, err := net.SplitHostPort(c.ClusterDNSServer); c.ClusterDNSServer != "" && err != nil {
		faults = append(faults, fmt.Errorf("--cluster-dns-server: %w", err))
	}
	return errors.Join(append(faults, c.checkSharedLake(c.Aggregations))...)
}

// checkSharedLake keeps raw points from going to a folder that only one process has.
func (c *Config) checkSharedLake(all map[schema.Project]aggregation.Settings) error {
	for project, settings := range all {
		if (c.Role == queryRole || c.Role == jobsRole) && c.LakeDir == "" && c.LakeURL.parsed == nil && settings.UsesLake() {
			return fmt.Errorf("the aggregation of %s needs a lake that the jobs and the query services share: give --lake-url or --lake-dir", project)
		}
	}
	return nil
}

// clusterState has only what its role needs.
type clusterState struct {
	listener net.Listener
	link     *link.Link
	peers    *peer.Server
	writer   *forward.Writer
	ledger   *ledger.Ledger
	replica  *replica.Replica
	lease    *lease.Lease
	owner    *owner.Owner
	member   *tally.Member
}

// lockFolder is for the roles that have no buffer to do it.
func (s *Server) lockFolder() error {
	lock := flock.New(filepath.Join(s.cfg.DataDir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("%s is in use by another gaugehouse", s.cfg.DataDir)
	}
	s.onStop(lock.Close)
	return nil
}

func (s *Server) openCluster() error {
	secret, err := peer.ReadSecret(s.cfg.ClusterSecretFile)
	if err != nil {
		return err
	}
	network := peer.NewNetwork(peer.Config{TLS: secret, Control: s.control, DNSServer: s.cfg.ClusterDNSServer, Registerer: s.registry})
	s.cluster.link, s.cluster.peers = link.New(cluster.Follow(s.control, s.logger), network), network.NewServer()
	s.onStop(func() error {
		network.CloseIdle()
		return nil
	})
	return nil
}

func (s *Server) startLink() error {
	s.runJob(func(ctx context.Context) error {
		s.cluster.link.Run(ctx)
		return nil
	})
	return nil
}

func (s *Server) servePeers() error {
	s.serve(tls.NewListener(stall.Listener{Listener: s.cluster.listener}, s.cluster.link.Network.TLS), s.cluster.peers)
	return nil
}

func (s *Server) openIntake() error {
	if s.cluster.writer == nil {
		s.cluster.writer = &forward.Writer{Link: s.cluster.link, Generation: s.deletes.deleter.Generation}
	}
	s.intake = ingester.NewIntake(s.ingesterConfig(), s.cluster.writer.Write)
	return nil
}

func (s *Server) openReplica() error {
	s.cluster.replica = replica.New(replica.Config{
		Link: s.cluster.link, ClickHouse: s.db, Address: s.cfg.ClusterAdvertise, BufferDir: filepath.Join(s.cfg.DataDir, "buffer"), Logger: s.logger, Registerer: s.registry,
	})
	return nil
}

func (s *Server) startReplica() error {
	r := s.cluster.replica
	s.ingester.Aggregator = aggregate.New(aggregate.Config{
		Keeper: aggregation.NewKeeper(s.control, s.logger), Control: s.control, Ingester: s.ingester, Relay: r.Feed.Add, Logger: s.logger,
	})
	hotread.Serve(s.cluster.peers, r.Hot)
	if err := r.Serve(s.cluster.peers, s.ingester); err != nil {
		return err
	}
	s.runJob(func(ctx context.Context) error {
		r.Run(ctx)
		return nil
	})
	return nil
}

func (s *Server) openMirror() error {
	s.book = coverage.NewMirror(ledger.Owner{Link: s.cluster.link})
	return nil
}

func (s *Server) openLedger() error {
	s.cluster.link.OnDelete(s.deletes.deleter.ChainsChanged)
	s.cluster.ledger = ledger.New(s.cluster.link, s.book, s.deletes.deleter)
	return nil
}

// checkReady passes while ClickHouse is away: writes are then buffered.
func (s *Server) checkReady(context.Context) error {
	switch s.cfg.Role {
	case ingesterRole:
		return s.cluster.replica.CheckJoined()
	case collectorRole, queryRole:
		if !s.control.Informed() {
			return errors.New("it cannot find the other roles until it has reached ClickHouse once")
		}
	}
	return nil
}
