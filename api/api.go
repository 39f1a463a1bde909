// Package api holds the OpenAPI description of Gaugehouse's own HTTP API.
package api

import _ "embed"

// OpenAPI is the description, as YAML.
//
//go:embed openapi.yaml
var OpenAPI []byte
