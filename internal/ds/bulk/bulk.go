// Package bulk copies bytes that may run to hundreds of megabytes.
//
// Go cannot interrupt a copy, so a garbage collection that meets a long one stops
// every goroutine until it ends, and a cluster takes the silence for a crash.
package bulk

import "runtime"

const stepBytes = 4 << 20

// Append is append that never copies for long at a stretch.
func Append(to, from []byte) []byte {
	if len(to)+len(from) <= stepBytes {
		return append(to, from...)
	}
	return appendInSteps(to, from)
}

func appendInSteps(to, from []byte) []byte {
	if size := len(to) + len(from); size > cap(to) {
		// The slack is for the few bytes that a plain append may add next.
		const slack = 4 << 10
		to = appendInSteps(make([]byte, 0, max(size+slack, cap(to)+cap(to)/4)), to)
	}
	for ; len(from) > stepBytes; from = from[stepBytes:] {
		to = append(to, from[:stepBytes]...)
		runtime.Gosched()
	}
	return append(to, from...)
}
