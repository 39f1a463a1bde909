package server

import "github.com/go-chi/chi/v5"

// Routers returns the routes of each HTTP listener, by its address.
func (s *Server) Routers() map[string]chi.Routes {
	return map[string]chi.Routes{s.Addresses().HTTP: s.router, s.Addresses().OTLPHTTP: s.collector.OwnRoutes()}
}
