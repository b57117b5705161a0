// Package rdb reads and writes Redis's RDB files and DUMP payloads. It knows
// nothing of the keyspace: a reader feeds a [Sink], and a [Writer] is fed the
// same parts in the same order.
//
//	file    = magic version record* EOF crc64
//	record  = aux | function | select | [expiry] [idle] [freq] type key value
//	payload = type value aux* version crc64
//
// Redis ignores aux fields that it does not know, and whatever follows the
// value in a payload, so both can carry what only millrace understands.
//
// Invariants:
//   - No input makes a reader panic, or allocate for bytes that never arrive.
//   - A read that returns nil saw a well-formed value with a good checksum.
//     Only repeated keys, members and fields are left for the Sink to find.
//   - A Writer holds one buffer and one stream node, whatever the size of a key.
//   - A Writer claims the oldest version that can hold its [Features], so that
//     as many servers as possible load the result.
package rdb

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
)

var (
	// ErrCorrupt marks input that no healthy server wrote.
	ErrCorrupt = errors.New("corrupt data")
	// ErrUnsupported marks sound input that holds something millrace lacks.
	ErrUnsupported = errors.New("not supported")
	// ErrFooter marks a payload with a bad checksum or an unknown version.
	ErrFooter = errors.New("payload version or checksum are wrong")
)

// A Sink receives what a reader finds, in order. Byte slices are valid only
// during the call. The checksum comes last, so nothing that a Sink was given
// can be trusted until the read returns nil.
type Sink interface {
	Aux(name, value []byte) error
	Function(source []byte) error
	// Key starts a value, which ends at the next Key or the end of the input.
	Key(k Key) error
	// Element is called once for a string, and for each item of a collection.
	Element(e Element) error
	// Entry is called for each entry of a stream, in ascending order.
	Entry(id ID, fields [][]byte) error
	// Stream follows a stream's entries.
	Stream(s *Stream) error
}

// Type is the type of a value, whatever its encoding.
type Type uint8

// The types of value.
const (
	TypeString Type = iota
	TypeList
	TypeSet
	TypeSortedSet
	TypeHash
	TypeStream
)

// Key says where a value lives. In a payload only Type is set.
type Key struct {
	DB         int
	Name       []byte
	Type       Type
	ExpireAtMs int64 // 0: never
}

// Element is a string, a list item, a member or a hash field.
type Element struct {
	Data       []byte
	Value      []byte  // of a hash field
	ExpireAtMs int64   // of a hash field; 0: never
	Score      float64 // of a sorted set's member
}

// ID is the ID of a stream entry.
type ID struct{ Ms, Seq uint64 }

// Compare orders IDs.
func (a ID) Compare(b ID) int { return cmp.Or(cmp.Compare(a.Ms, b.Ms), cmp.Compare(a.Seq, b.Seq)) }

func (a ID) String() string { return fmt.Sprintf("%d-%d", a.Ms, a.Seq) }

// Seq is a sequence whose length is known beforehand, as the format requires.
type Seq[T any] struct {
	Len int
	All iter.Seq[T]
}

// SeqOf returns the sequence of items.
func SeqOf[T any](items []T) Seq[T] { return Seq[T]{len(items), slices.Values(items)} }

// Stream is all of a stream but its entries.
type Stream struct {
	LastID       ID
	MaxDeletedID ID
	EntriesAdded uint64
	Groups       []Group
	IDMP         *IDMP // nil: the server's defaults, and nothing remembered
}

// Group is a consumer group. Each pending entry is held by exactly one
// consumer, or is released.
type Group struct {
	Name        string
	LastID      ID
	EntriesRead int64        // -1: unknown
	Pending     Seq[Pending] // in ascending order
	Consumers   []Consumer
	Released    Seq[ID] // by XNACK, in the order of release
}

// Pending is an entry that was delivered and not acknowledged.
type Pending struct {
	ID          ID
	DeliveredMs int64
	Deliveries  uint64
}

// Consumer is a member of a group.
type Consumer struct {
	Name     string
	SeenMs   int64
	ActiveMs int64 // -1: never
	Pending  Seq[ID]
}

// DefaultIDMP is Redis's default for both of the IDMP settings.
const DefaultIDMP = 100

// IDMP is what a stream remembers in order to drop repeated messages.
type IDMP struct {
	DurationSeconds   uint64
	MaxSize           uint64
	Producers         []Producer
	Added, Duplicates uint64
}

// Producer lists the messages remembered of one producer, oldest first.
type Producer struct {
	Name     string
	Messages []Message
}

// Message ties a producer's name for a message to the entry that it made.
type Message struct {
	Name string
	ID   ID
}
