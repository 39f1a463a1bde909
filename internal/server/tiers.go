package server

// TierConfig holds the settings of object storage.
type TierConfig struct{}

func (s *Server) startTiers() error { return nil }
