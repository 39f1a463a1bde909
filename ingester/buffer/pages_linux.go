package buffer

import (
	"path/filepath"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// preferSmallPages turns read-ahead off for the files that Badger is writing.
// With it, Linux backs them with folios of up to 2 MiB, and each sync writes
// whole folios however little was added. Badger does not expose its mappings,
// so they are looked up. This is only advice, and failures are ignored.
func preferSmallPages(dir string) {
	self, err := procfs.Self()
	if err != nil {
		return
	}
	dir, _ = filepath.Abs(dir)
	dir, _ = filepath.EvalSymlinks(dir)
	mappings, _ := self.ProcMaps()
	newest := map[string]*procfs.ProcMap{}
	for _, m := range mappings {
		kind := filepath.Ext(m.Pathname)
		if filepath.Dir(m.Pathname) == dir && (kind == valueLog || kind == writeAheadLog) &&
			(newest[kind] == nil || m.Pathname > newest[kind].Pathname) {
			newest[kind] = m
		}
	}
	for _, m := range newest {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.StartAddr, m.EndAddr-m.StartAddr, unix.MADV_RANDOM)
	}
}
