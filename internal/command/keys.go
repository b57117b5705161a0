package command

import (
	"iter"
	"slices"

	"github.com/millrace-mq/millrace/internal/resp"
)

// Access says what a command does with a key, in the terms of Redis's key
// specifications: one of RO, RW, OW and RM, with any of the rest.
type Access uint32

// ACL rules go by the last four: Reads needs the right to read, and the others
// the right to write.
const (
	RO Access = 1 << iota
	RW
	OW
	RM
	Reads // returns or copies the user's data
	Updates
	Inserts
	Deletes
)

// Names returns the names that COMMAND shows.
func (a Access) Names() []string {
	return bitNames(a, "RO", "RW", "OW", "RM", "access", "update", "insert", "delete")
}

// Keys locates some of a command's keys among its arguments.
type Keys struct {
	// First, Last and Step give positions; a negative Last counts from the end.
	First, Last, Step int
	// CountAt, in their place, is the position of a number that so many keys follow.
	CountAt int
	// Find, in their place, returns the positions. The arguments may be invalid.
	Find   func(args [][]byte) []int
	Access Access
	// Refine, if set, returns the access of one call, which its options decide.
	Refine func(args [][]byte) Access
}

// Key declares the common case: one key, the first argument.
func Key(access Access) []Keys { return []Keys{At(1, access)} }

// At locates one key.
func At(position int, access Access) Keys { return Range(position, position, 1, access) }

// Range locates every step-th argument from first to last.
func Range(first, last, step int, access Access) Keys {
	return Keys{First: first, Last: last, Step: step, Access: access}
}

// Counted locates the keys that follow their number.
func Counted(countAt int, access Access) Keys { return Keys{CountAt: countAt, Access: access} }

// Found locates keys that only parsing the options reveals.
func Found(find func(args [][]byte) []int, access Access) Keys {
	return Keys{Find: find, Access: access}
}

// KeysOf yields the keys among args, whose arity has been checked.
func (s *Spec) KeysOf(args [][]byte) iter.Seq2[[]byte, Access] {
	return func(yield func([]byte, Access) bool) {
		for _, k := range s.Keys {
			if k.Refine != nil {
				k.Access = k.Refine(args)
			}
			if k.Find != nil {
				for _, i := range k.Find(args) {
					if !yield(args[i], k.Access) {
						return
					}
				}
				continue
			}
			first, last, step := k.span(args)
			for i := first; i <= last; i += step {
				if !yield(args[i], k.Access) {
					return
				}
			}
		}
	}
}

// Miscounted reports whether a number of keys in args is none that can be.
func (s *Spec) Miscounted(args [][]byte) bool {
	return slices.ContainsFunc(s.Keys, func(k Keys) bool {
		first, last, _ := k.span(args)
		return k.CountAt > 0 && last < first
	})
}

func (k *Keys) span(args [][]byte) (first, last, step int) {
	switch {
	case k.CountAt > 0:
		n, ok := resp.ParseInt(args[k.CountAt])
		if !ok || n < 0 || n >= int64(len(args)-k.CountAt) {
			n = 0 // the handler refuses it
		}
		return k.CountAt + 1, k.CountAt + int(n), 1
	case k.Last < 0:
		return k.First, len(args) + k.Last, k.Step
	}
	return k.First, min(k.Last, len(args)-1), k.Step
}
