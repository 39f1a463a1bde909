package querysvc

import "github.com/go-chi/chi/v5"

func (s *Service) routeGitLab(chi.Router) {}
