package yamlfile

import (
	"errors"
	"fmt"
)

// Faults returns the errors that one joins, however deep.
func Faults(err error) (faults []error) {
	joined, is := err.(interface{ Unwrap() []error }) // Not errors.As: that would lose a wrapper's words.
	if !is && err != nil {
		return []error{err}
	} else if is {
		for _, part := range joined.Unwrap() {
			faults = append(faults, Faults(part)...)
		}
	}
	return faults
}

// InFile puts a file's name before each fault of an error, which may be nil.
func InFile(path string, err error) error {
	faults := Faults(err)
	for i, fault := range faults {
		faults[i] = fmt.Errorf("%s: %w", path, fault)
	}
	return errors.Join(faults...)
}
