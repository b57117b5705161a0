package keyspace

import (
	"bytes"
	"slices"

	"github.com/millrace-mq/millrace/internal/effect"
)

const (
	opStringSet   = firstStringOp + iota // text, deadline
	opStringPatch                        // offset, text
)

// KeepDeadline is given as a deadline to leave the key's own.
const KeepDeadline = -1

// shortStringBytes is the longest string kept inside the table's record.
const shortStringBytes = 200

type longString struct {
	object
	text []byte
}

func (s *longString) kind() Kind           { return KindString }
func (s *longString) clone() value         { return &longString{text: bytes.Clone(s.text)} }
func (s *longString) bytes() int           { return cap(s.text) }
func (s *longString) dump(d *dumper) error { return dumpString(d, s.text) }

func dumpString(d *dumper, text []byte) error {
	for offset := 0; ; offset += dumpPieceBytes {
		d.effect(opStringPatch).Count(offset).Bytes(text[offset:min(len(text), offset+dumpPieceBytes)])
		if offset+dumpPieceBytes >= len(text) || d.err != nil {
			return d.err
		}
	}
}

func textOf(r *record) []byte {
	if r.Ref != nil {
		return r.Ref.(*longString).text
	}
	if r.Value == nil {
		return nil
	}
	return r.Value[headerBytes:]
}

// String returns a view of the string at key. It is nil only if the key is missing.
func (tx *Tx) String(key []byte) ([]byte, error) {
	r, err := tx.lookup(key, KindString)
	return textOf(&r), err
}

// SetString stores text at key in place of whatever is there, with a deadline,
// none (0) or KeepDeadline. text must not be a view of the keyspace.
func (tx *Tx) SetString(key, text []byte, deadlineMs int64) {
	old := tx.peek(key)
	was := kindOf(&old)
	tx.setString(key, &old, text, deadlineMs)
	tx.announce(key, was, KindString)
}

// UpdateString is SetString for a new state of the same string, such as a
// counter: it keeps the deadline, and does not announce an overwrite.
func (tx *Tx) UpdateString(key, text []byte) {
	old := tx.peek(key)
	tx.setString(key, &old, text, KeepDeadline)
	if old.Value == nil {
		tx.announce(key, KindNone, KindString)
	}
}

func (tx *Tx) setString(key []byte, old *record, text []byte, deadlineMs int64) {
	if deadlineMs == KeepDeadline {
		deadlineMs = old.DeadlineMs
	}
	tx.change(opStringSet, key).Bytes(text).Int(deadlineMs)
	tx.putString(key, old, text, deadlineMs)
}

func (tx *Tx) putString(key []byte, old *record, text []byte, deadlineMs int64) {
	if len(text) <= shortStringBytes {
		tx.put(key, old, KindString, text, deadlineMs, nil)
		return
	}
	tx.put(key, old, KindString, nil, deadlineMs, &longString{object{generation: tx.generation}, bytes.Clone(text)})
}

// PatchString writes patch at offset into the string at key, creating it and
// padding it with zeros as needed, and returns the new length. It costs in
// proportion to the patch. The caller bounds the length.
func (tx *Tx) PatchString(key []byte, offset int, patch []byte) (int, error) {
	old, err := tx.lookup(key, KindString)
	if err != nil {
		return 0, err
	}
	tx.change(opStringPatch, key).Count(offset).Bytes(patch)
	if old.Ref == nil {
		var scratch [shortStringBytes]byte
		text := patched(append(scratch[:0], textOf(&old)...), offset, patch)
		tx.putString(key, &old, text, old.DeadlineMs)
		if old.Value == nil {
			tx.announce(key, KindNone, KindString)
		}
		return len(text), nil
	}
	s := own(tx, key, old.Ref.(*longString))
	if tx.undoable() {
		length := len(s.text)
		from := min(offset, length)
		was := tx.keep(s.text[from:min(offset+len(patch), length)])
		tx.onUndo(func() { s.text = patched(s.text[:length], from, was) })
	}
	s.text = patched(s.text, offset, patch)
	return len(s.text), nil
}

func patched(text []byte, offset int, patch []byte) []byte {
	if length, end := len(text), offset+len(patch); end > length {
		text = slices.Grow(text, end-length)[:end]
		clear(text[length:])
	}
	copy(text[offset:], patch)
	return text
}

func (tx *Tx) replayString(op effect.Op, key []byte, r *effect.Reader) (err error) {
	switch op {
	case opStringSet:
		tx.SetString(key, r.Bytes(), r.Int())
	case opStringPatch:
		_, err = tx.PatchString(key, r.Count(), r.Bytes())
	default:
		err = effect.ErrMalformed
	}
	return err
}
