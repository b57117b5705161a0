package stats

import (
	"fmt"
	"time"
)

// SlowCall is an entry of the slow log.
type SlowCall struct {
	ID, UnixSeconds        int64
	Took                   time.Duration
	Args                   []string
	ClientAddr, ClientName string
}

// Slowlog keeps the latest slow calls. The zero value is empty.
type Slowlog struct {
	// Calls holds the oldest first.
	Calls  []SlowCall
	nextID int64
}

// Add records call with an abridged copy of args, keeping at most limit calls.
func (l *Slowlog) Add(call SlowCall, args [][]byte, limit int) {
	const maxArgs, argBytes = 32, 128
	for i, arg := range args {
		if i == maxArgs-1 && len(args) > maxArgs {
			call.Args = append(call.Args, fmt.Sprintf("... (%d more arguments)", len(args)-i))
			break
		}
		if len(arg) > argBytes {
			arg = fmt.Appendf(nil, "%s... (%d more bytes)", arg[:argBytes], len(arg)-argBytes)
		}
		call.Args = append(call.Args, string(arg))
	}
	call.ID = l.nextID
	l.nextID++
	l.Calls = append(l.Calls, call)
	l.Calls = l.Calls[max(0, len(l.Calls)-limit):]
}
