package transfer

import (
	"errors"
	"fmt"

	"github.com/millrace-mq/millrace/internal/ds/list"
	"github.com/millrace-mq/millrace/internal/keyspace"
	"github.com/millrace-mq/millrace/internal/rdb"
)

// Restore creates key, which must be missing, from a DUMP payload. If every
// field of a hash has expired, the key stays missing. Errors of the payload wrap
// one of package rdb's.
func Restore(tx *keyspace.Tx, key, payload []byte) error {
	r := &restorer{builder{tx: tx, expiredBeforeMs: tx.NowMs()}, key}
	if err := rdb.ReadPayload(payload, r); err != nil {
		return err
	}
	if r.elements == 0 && r.kind != rdb.TypeStream {
		return fmt.Errorf("%w: the value is empty", rdb.ErrCorrupt)
	}
	r.finish()
	return nil
}

type restorer struct {
	builder
	name []byte
}

func (r *restorer) Key(k rdb.Key) error {
	k.Name = r.name
	return r.start(k)
}

func (r *restorer) Function([]byte) error { return errors.ErrUnsupported }

// A builder fills one key after another. It is most of an [rdb.Sink].
type builder struct {
	tx *keyspace.Tx
	// expiredBeforeMs says which keys and fields to leave out.
	expiredBeforeMs int64

	key        []byte
	kind       rdb.Type
	deadlineMs int64
	elements   int

	list   keyspace.List
	set    keyspace.Set
	hash   keyspace.Hash
	sorted keyspace.ZSet
	stream keyspace.Stream
}

func (b *builder) expired(deadlineMs int64) bool {
	return deadlineMs != 0 && deadlineMs < b.expiredBeforeMs
}

// start begins a key that is missing from the selected database.
func (b *builder) start(k rdb.Key) error {
	b.key, b.kind, b.deadlineMs, b.elements = append(b.key[:0], k.Name...), k.Type, k.ExpireAtMs, 0
	return b.open()
}

// open gets hold of the key's value, which must be done again after a snapshot.
func (b *builder) open() (err error) {
	switch b.kind {
	case rdb.TypeList:
		b.list, err = b.tx.List(b.key)
	case rdb.TypeSet:
		b.set, err = b.tx.Set(b.key)
	case rdb.TypeHash:
		b.hash, err = b.tx.Hash(b.key)
	case rdb.TypeSortedSet:
		b.sorted, err = b.tx.ZSet(b.key)
	case rdb.TypeStream:
		if b.stream, err = b.tx.Stream(b.key); err == nil {
			b.stream.Create()
		}
	}
	return err
}

func (b *builder) Element(e rdb.Element) error {
	b.elements++
	added := true
	switch b.kind {
	case rdb.TypeString:
		b.tx.SetString(b.key, e.Data, 0)
	case rdb.TypeList:
		b.list.Push(list.Tail, e.Data)
	case rdb.TypeSet:
		added = b.tx.AddMembers(&b.set, e.Data) == 1
	case rdb.TypeHash:
		added = b.expired(e.ExpireAtMs) || b.tx.SetFields(&b.hash, e.ExpireAtMs, e.Data, e.Value) == 1
	case rdb.TypeSortedSet:
		added, _ = b.tx.ZAdd(&b.sorted, e.Data, e.Score)
	}
	if !added {
		return fmt.Errorf("%w: %.200q appears twice", rdb.ErrCorrupt, e.Data)
	}
	return nil
}

// finish ends the key that was started, if any.
func (b *builder) finish() {
	if b.expired(b.deadlineMs) {
		b.tx.Delete(b.key)
	} else if b.deadlineMs != 0 {
		b.tx.SetDeadline(b.key, b.deadlineMs)
	}
	b.kind, b.deadlineMs = rdb.TypeString, 0
}
