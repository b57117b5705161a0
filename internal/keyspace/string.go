package keyspace

import (
	"bytes"
	"slices"

	"github.com/millrace-mq/millrace/internal/ds/bitwise"
	"github.com/millrace-mq/millrace/internal/ds/bulk"
	"github.com/millrace-mq/millrace/internal/effect"
)

const (
	opStringSet           = firstStringOp + iota // text, deadline
	opStringPatch                                // offset, text
	opStringSplice                               // offset, bytes removed, text
	opStringCombine                              // sources, operator
	opStringMergeSketches                        // sources, longest sparse result
)

// KeepDeadline is given as a deadline to leave the key's own.
const KeepDeadline = -1

// shortStringBytes is the longest string kept inside the table's record.
const shortStringBytes = 200

type longString struct {
	object
	text   []byte
	shared bool // text is also a clone's
	// ones is how many bits are set. It is kept up once it has been counted.
	counted bool
	ones    int
}

func (s *longString) kind() Kind           { return KindString }
func (s *longString) bytes() int           { return cap(s.text) }
func (s *longString) dump(d *dumper) error { return dumpString(d, s.text) }

func (s *longString) clone() value {
	s.shared = true
	c := *s
	return &c
}

func (s *longString) splice(from, to int, with []byte) {
	if s.shared {
		s.text, s.shared = bytes.Clone(s.text), false
	}
	if s.counted {
		s.ones += bitwise.Count(with) - bitwise.Count(within(s.text, from, to))
	}
	s.text = spliced(s.text, from, to, with)
}

func within(text []byte, from, to int) []byte { return text[min(from, len(text)):min(to, len(text))] }

func spliced(text []byte, from, to int, with []byte) []byte {
	if length := len(text); from > length {
		text = slices.Grow(text, from+len(with)-length)[:from]
		clear(text[length:])
	}
	return slices.Replace(text, from, min(to, len(text)), with...)
}

func dumpString(d *dumper, text []byte) error {
	for offset := 0; ; offset += dumpPieceBytes {
		d.effect(opStringPatch).Count(offset).Bytes(text[offset:min(len(text), offset+dumpPieceBytes)])
		if offset+dumpPieceBytes >= len(text) || d.err != nil {
			return d.err
		}
	}
}

func isShortString(r *record) bool { return r.Ref == nil && kindOf(r) == KindString }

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

// CountBits returns how many bits of the string at key are set.
func (tx *Tx) CountBits(key []byte) (int, error) {
	r, err := tx.lookup(key, KindString)
	s, long := r.Ref.(*longString)
	if !long {
		return bitwise.Count(textOf(&r)), err
	}
	if !s.counted {
		s.counted, s.ones = true, bitwise.Count(s.text)
	}
	return s.ones, nil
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
	} else {
		tx.adoptString(key, old, bulk.Append([]byte{}, text), deadlineMs)
	}
}

// adoptString is putString that may keep text.
func (tx *Tx) adoptString(key []byte, old *record, text []byte, deadlineMs int64) {
	if len(text) <= shortStringBytes {
		tx.put(key, old, KindString, text, deadlineMs, nil)
	} else {
		tx.put(key, old, KindString, nil, deadlineMs, &longString{object: object{generation: tx.generation}, text: text})
	}
}

// PatchString writes patch at offset into the string at key, creating it and
// padding it with zeros as needed, and returns the new length. It costs in
// proportion to the patch. The caller bounds the length.
func (tx *Tx) PatchString(key []byte, offset int, patch []byte) (int, error) {
	return tx.SpliceString(key, offset, offset+len(patch), patch)
}

// SpliceString is PatchString that replaces the bytes [from, to), and moves the rest.
func (tx *Tx) SpliceString(key []byte, from, to int, with []byte) (int, error) {
	old, err := tx.lookup(key, KindString)
	if err != nil {
		return 0, err
	}
	if to-from == len(with) {
		tx.change(opStringPatch, key).Count(from).Bytes(with)
	} else {
		tx.change(opStringSplice, key).Count(from).Count(to - from).Bytes(with)
	}
	if old.Ref == nil {
		var scratch [shortStringBytes]byte
		text := spliced(append(scratch[:0], textOf(&old)...), from, to, with)
		tx.putString(key, &old, text, old.DeadlineMs)
		if old.Value == nil {
			tx.announce(key, KindNone, KindString)
		}
		return len(text), nil
	}
	s := own(tx, key, old.Ref.(*longString))
	if tx.undoable() {
		start, end, was := min(from, len(s.text)), from+len(with), tx.keep(within(s.text, from, to))
		tx.onUndo(func() { s.splice(start, end, was) })
	}
	s.splice(from, to, with)
	return len(s.text), nil
}

func (tx *Tx) replayString(op effect.Op, key []byte, r *effect.Reader) (err error) {
	switch op {
	case opStringSet:
		tx.SetString(key, r.Bytes(), r.Int())
	case opStringPatch:
		_, err = tx.PatchString(key, tx.readSize(r, 1), r.Bytes())
	case opStringSplice:
		from := tx.readSize(r, 1)
		_, err = tx.SpliceString(key, from, from+tx.readSize(r, 1), r.Bytes())
	case opStringCombine:
		sources, operator := r.List(), bitwise.Operator(r.Count())
		if !operator.Valid() {
			return effect.ErrMalformed
		}
		_, err = tx.CombineStrings(key, operator, sources)
	case opStringMergeSketches:
		err = tx.MergeSketches(key, r.List(), r.Count())
	default:
		err = effect.ErrMalformed
	}
	return err
}
