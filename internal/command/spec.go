// Package command declares what a command is. Dispatch, COMMAND, ACL checks,
// scripts and the docs all read the same [Spec].
package command

import (
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/resp"
)

// A Handler runs a command whose arity has been checked; args[0] is its name.
// It writes one reply, or returns an error, which takes the place of whatever
// it has written. The arguments are valid only during the call.
type Handler func(tx *keyspace.Tx, args [][]byte, w *resp.Writer) error

// Spec declares a command or a subcommand.
type Spec struct {
	// Name is in lower case. In a [Table], a subcommand's is "parent|name".
	Name string
	// Arity counts the arguments with the name (and a subcommand's name);
	// a negative one is a minimum.
	Arity int
	Flags Flags
	// Refine, if set, returns the flags of one call, as a script's own flags do.
	Refine func(tx *keyspace.Tx, args [][]byte) Flags
	Keys   []Keys
	// Channels returns the channels that a call uses, and whether they are patterns.
	Channels func(args [][]byte) (channels [][]byte, patterns bool)
	// Secret reports whether args[i] is kept out of MONITOR and SLOWLOG.
	Secret func(args [][]byte, i int) bool
	// ACL holds the categories that Flags do not imply.
	ACL Category
	// Syntax shows the arguments after the name.
	Syntax  string
	Summary string
	// Handler may be nil if there are Subcommands. These get a HELP for free.
	Handler     Handler
	Subcommands []Spec

	// The table sets the rest.

	Family string
	Parent *Spec
	// ID is the command's position in Table.All.
	ID int
}

// Flags describes how a command behaves.
type Flags uint32

// The flags. Those before NoUndo are Redis's, which COMMAND shows.
const (
	Write    Flags = 1 << iota
	ReadOnly       // reads keys and changes none
	DenyOOM        // may add data, so is refused when memory is full
	Admin
	PubSub
	NoScript
	Blocking
	SkipMonitor
	SkipSlowlog
	Fast
	NoAuth    // runs before the client has signed in
	NoMulti   // refused inside MULTI
	AllowBusy // runs while a script is busy, and so must not use the Tx

	NoUndo          // changes what a rollback cannot take back
	MayWrite        // not a Write, but may change data or publish
	Unqueued        // runs at once inside MULTI
	WhileSubscribed // runs on a RESP2 connection that is subscribed
	Moves           // a DenyOOM that adds only what it takes, as a worker does who drains a queue
	FillsDisk       // any other DenyOOM, and so refused when the disk is full; set by the table
)

// Has reports whether any of the flags in mask is set.
func (f Flags) Has(mask Flags) bool { return f&mask != 0 }

// Names returns the flags that COMMAND shows.
func (f Flags) Names() []string {
	return bitNames(f, "write", "readonly", "denyoom", "admin", "pubsub", "noscript", "blocking",
		"skip_monitor", "skip_slowlog", "fast", "no_auth", "no_multi", "allow_busy")
}

// Category is a set of ACL categories.
type Category uint32

// The categories, in the order of ACL CAT.
const (
	CatKeyspace Category = 1 << iota
	CatRead
	CatWrite
	CatSet
	CatSortedSet
	CatList
	CatHash
	CatString
	CatArray
	CatBitmap
	CatHyperLogLog
	CatGeo
	CatStream
	CatPubSub
	CatAdmin
	CatFast
	CatSlow
	CatBlocking
	CatDangerous
	CatConnection
	CatTransaction
	CatScripting
	CatAll Category = 1<<iota - 1
)

// Names returns the categories' names, without the @.
func (c Category) Names() []string {
	return bitNames(c, "keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "array", "bitmap",
		"hyperloglog", "geo", "stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous", "connection",
		"transaction", "scripting")
}

// IsScripting reports whether s runs or manages scripts.
func (s *Spec) IsScripting() bool { return s.ACL&CatScripting != 0 }

func (s *Spec) impliedCategories() (c Category) {
	for flag, implied := range map[Flags]Category{
		Write: CatWrite, Admin: CatAdmin | CatDangerous, PubSub: CatPubSub, Fast: CatFast, Blocking: CatBlocking,
	} {
		if s.Flags.Has(flag) {
			c |= implied
		}
	}
	if s.Flags.Has(ReadOnly) && !s.IsScripting() {
		c |= CatRead
	}
	if !s.Flags.Has(Fast) {
		c |= CatSlow
	}
	return c
}

func bitNames[T ~uint32](set T, names ...string) (present []string) {
	for bit, name := range names {
		if set&(1<<bit) != 0 {
			present = append(present, name)
		}
	}
	return present
}
