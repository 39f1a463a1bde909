package server

import (
	"github.com/go-chi/chi/v5"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/limits"
)

func (s *Server) startLimits() error {
	s.limits = &limits.Keeper{}
	return nil
}

func (s *Server) routeLimits(chi.Router) {}

// reloadLimits reads the configuration file again.
func (s *Server) reloadLimits() error { return nil }
