package server

import "github.com/go-chi/chi/v5"

type insightState struct{}

func (s *Server) openInsights() error { return nil }

func (s *Server) routeInsights(chi.Router) {}
