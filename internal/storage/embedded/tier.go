package embedded

import (
	"errors"

	"gitlab.com/gaugehouse/gaugehouse/internal/storage/bucket"
)

// Policy is the storage policy whose last volume is the bucket. With no bucket it has only the local disk.
const Policy = "tiered"

// ErrNeedsBucket stops a start that would leave out the parts in the bucket.
var ErrNeedsBucket = errors.New("some of its data is in a bucket, and none is set")

// openBucket comes before the first child.
func (f *folder) openBucket(cfg Config) (err error) {
	if cfg.Bucket != nil {
		f.gateway, err = bucket.Open(cfg.Bucket, f.path(bucketDir), cfg.Logger)
		return err
	}
	used, err := bucket.InUse(f.path(bucketDir))
	if used {
		return ErrNeedsBucket
	}
	return err
}
