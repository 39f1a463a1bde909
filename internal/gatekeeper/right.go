package gatekeeper

import (
	"fmt"
	"slices"
	"strings"
)

const everyRight = Read | Write | Admin

// rightNames are in the order of the bits.
var rightNames = []string{"read", "write", "admin"}

// ParseRights reads the names of rights.
func ParseRights(names []string) (rights Right, err error) {
	for _, name := range names {
		bit := slices.Index(rightNames, name)
		if bit < 0 {
			return 0, fmt.Errorf("%.50q is not a right: use read, write or admin", name)
		}
		rights |= 1 << bit
	}
	if rights&Admin != 0 {
		rights = everyRight
	}
	return rights, nil
}

// Names lists the rights.
func (r Right) Names() (names []string) {
	for bit, name := range rightNames {
		if r&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (r Right) String() string { return strings.Join(r.Names(), " and ") }
