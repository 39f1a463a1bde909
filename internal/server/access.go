package server

import "gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"

// AccessConfig holds the settings of authentication and TLS.
type AccessConfig struct{}

func (s *Server) startGate() error {
	s.gate = &gatekeeper.Gate{}
	return nil
}
