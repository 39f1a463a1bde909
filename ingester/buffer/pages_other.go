//go:build !linux

package buffer

func preferSmallPages(string) {}
