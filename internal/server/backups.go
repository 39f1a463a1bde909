package server

import "github.com/go-chi/chi/v5"

// BackupConfig holds the settings of backups.
type BackupConfig struct{}

type backupState struct{}

func (s *Server) startBackups() error { return nil }

func (s *Server) routeBackups(chi.Router) {}
