// Package schema is the data model: projects, series identity, points and the
// rows that hold them. It imports no other package of this module.
package schema

import (
	"fmt"
	"regexp"
	"strings"
)

// Tenant is a top-level group.
type Tenant string

// Project owns data. Whatever touches stored data takes one.
type Project struct {
	Tenant Tenant
	Name   string
}

const defaultName = "default"

// DefaultProject holds the data of callers that name no project.
var DefaultProject = Project{Tenant: defaultName, Name: defaultName}

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,149}$`)

// NewProject checks both names.
func NewProject(group, name string) (Project, error) {
	for _, part := range [...]string{group, name} {
		if !validName.MatchString(part) {
			return Project{}, fmt.Errorf("%.200q is not a valid group or project name: "+
				"use 1 to 150 letters, digits, '_', '.' or '-', and do not begin with '.' or '-'", part)
		}
	}
	return Project{Tenant: Tenant(group), Name: name}, nil
}

// ParseProject reads "group/project", or "group" for that group's default project.
func ParseProject(path string) (Project, error) {
	group, name, found := strings.Cut(path, "/")
	if !found {
		name = defaultName
	}
	return NewProject(group, name)
}

// String returns "group/project", which is also the project's key in every table.
func (p Project) String() string { return string(p.Tenant) + "/" + p.Name }

// MarshalText implements encoding.TextMarshaler.
func (p Project) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Project) UnmarshalText(text []byte) (err error) {
	*p, err = ParseProject(string(text))
	return err
}
