package accept

import (
	"errors"
	"fmt"
)

// rejection is why a point is not stored. The rest of its request is. Any
// other error of a decoder means that the bytes are broken.
type rejection struct {
	format    string
	arguments []any
}

// Error formats late, because only the first few rejections of a request are read.
func (r *rejection) Error() string { return fmt.Sprintf(r.format, r.arguments...) }

// Reject returns a rejection.
func Reject(format string, arguments ...any) error { return &rejection{format, arguments} }

// IsRejection reports whether an error costs only a point.
func IsRejection(err error) bool {
	_, is := errors.AsType[*rejection](err)
	return is
}

// Within says where a rejection arose, and passes on any other error.
func Within(format string, err error) error {
	if IsRejection(err) {
		return Reject(format, err)
	}
	return err
}
