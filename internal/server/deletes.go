package server

import "github.com/go-chi/chi/v5"

type deleteState struct{}

func (s *Server) openDeletes() error { return nil }

func (s *Server) startDeletes() error { return nil }

func (s *Server) routeDeletes(chi.Router) {}
