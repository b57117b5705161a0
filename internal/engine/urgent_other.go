//go:build !linux

package engine

func wakeUrgently() {}
